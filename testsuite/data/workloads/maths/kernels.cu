#include "../kernel.cuh"
#include "library.cuh"

KERNEL(options) {
  int i = THREAD;
  float spot = 50 + 20 * fabsf(in[i]), sum = 0;
  for (int month = 1; month <= 12; month++) {
    Prices prices = black_scholes(spot, 60, month / 12.0f, 0.03f, 0.25f);
    sum += prices.call + prices.put;
  }
  out[i] = sum;
}

KERNEL(orbit) {
  int i = THREAD;
  double x, y, anomaly = eccentric_anomaly(3.0 * in[i], 0.3);
  to_cartesian(1 - 0.3 * cos(anomaly), anomaly, &x, &y);
  out[i] = atan2(y, x);
}

// Two of the three arguments are literals, so a compiler that sees the source folds half the work.
KERNEL(likelihood) {
  int i = THREAD;
  float sum = 0;
  for (int j = 0; j < 8; j++) sum += gamma_density(0.1f + fabsf(in[(i + j * 256) & (n - 1)]), 2.5f, 1.5f);
  out[i] = sum;
}
