//! Narrow floats on the host, from their definitions.

/// A binary format with a sign bit.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// The bits of the exponent.
    pub exponent: u32,
    /// The bits after the point.
    pub fraction: u32,
    /// The code of the largest finite value.
    pub largest: u32,
}

/// `.f16`
pub const F16: Format = Format { exponent: 5, fraction: 10, largest: 0x7BFF };
/// `.bf16`
pub const BF16: Format = Format { exponent: 8, fraction: 7, largest: 0x7F7F };
/// `.e4m3`
pub const E4M3: Format = Format { exponent: 4, fraction: 3, largest: 0x7E };
/// `.e5m2`
pub const E5M2: Format = Format { exponent: 5, fraction: 2, largest: 0x7B };

impl Format {
    /// The sign bit.
    pub fn sign(self) -> u32 {
        1 << (self.exponent + self.fraction)
    }

    /// The value of a code. Infinities and NaNs read as numbers above the largest.
    pub fn decode(self, code: impl Into<u32>) -> f64 {
        let (code, one) = (code.into(), 1 << self.fraction);
        let (exponent, fraction) = (code % self.sign() / one, code % one);
        let significand = f64::from(if exponent == 0 { fraction } else { one + fraction });
        let bias = (1 << (self.exponent - 1)) - 1;
        let value =
            significand * 2_f64.powi((exponent.max(1) as i32) - bias - self.fraction as i32);
        if code & self.sign() == 0 { value } else { -value }
    }

    /// The nearest code, with ties to even. A format of 8 bits saturates, and a wider one goes to infinity.
    pub fn encode(self, value: f64) -> u32 {
        let last = self.largest + u32::from(self.sign() > 0x80);
        let (mut low, mut high) = (0, last);
        while low < high {
            let code = (low + high) / 2;
            let middle = (self.decode(code) + self.decode(code + 1)) / 2.0;
            if value.abs() < middle || value.abs() == middle && code % 2 == 0 {
                high = code;
            } else {
                low = code + 1;
            }
        }
        if value.is_sign_negative() { low | self.sign() } else { low }
    }

    /// `count` codes of 16 bits, for random numbers between `-limit` and `limit`.
    pub fn random(self, seed: u64, count: usize, limit: f64) -> Vec<u16> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let draw = |_| self.encode((2.0 * rng.f64() - 1.0) * limit) as u16;
        // Encoding is slow, so a sample is repeated. Its length is prime, which keeps rows from being equal.
        let sample: Vec<_> = (0..count.min(10_007)).map(draw).collect();
        let mut codes = sample.repeat(count.div_ceil(sample.len()));
        codes.truncate(count);
        codes
    }
}
