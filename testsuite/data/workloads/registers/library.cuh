#pragma once
struct Tile { float sum[8][8]; };
__device__ void accumulate(Tile *tile, const float *column, const float *row);
__device__ void relax(float *cells, int count, float rate);
