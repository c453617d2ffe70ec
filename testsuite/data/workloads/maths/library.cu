// Functions that spend their time in libdevice.
#include "library.cuh"

__device__ Prices black_scholes(float spot, float strike, float years, float rate, float volatility) {
  float spread = volatility * sqrtf(years);
  float d1 = (logf(spot / strike) + (rate + 0.5f * volatility * volatility) * years) / spread;
  float discounted = strike * expf(-rate * years);
  float call = spot * normcdff(d1) - discounted * normcdff(d1 - spread);
  return {call, call - spot + discounted};
}

__device__ double eccentric_anomaly(double mean, double eccentricity) {
  double anomaly = mean;
  for (int i = 0; i < 4; i++)
    anomaly -= (anomaly - eccentricity * sin(anomaly) - mean) / (1 - eccentricity * cos(anomaly));
  return anomaly;
}

__device__ void to_cartesian(double radius, double angle, double *x, double *y) {
  sincos(angle, y, x);
  *x *= radius;
  *y *= radius;
}

__device__ float gamma_density(float x, float shape, float scale) {
  return powf(x, shape - 1) * expf(-x / scale - lgammaf(shape)) / powf(scale, shape);
}
