#pragma once
struct Prices { float call, put; };
__device__ Prices black_scholes(float spot, float strike, float years, float rate, float volatility);
__device__ double eccentric_anomaly(double mean, double eccentricity);
__device__ void to_cartesian(double radius, double angle, double *x, double *y);
__device__ float gamma_density(float x, float shape, float scale);
