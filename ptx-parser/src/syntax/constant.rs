//! The values of literals and constant expressions, as ptxas works them out: 64-bit integers and doubles.

use crate::ast::Constant::{self, F32, F64, Signed, Unsigned};

/// Why an expression has no value.
pub(super) type Fault = &'static str;

const MIXED: Fault = "a constant expression cannot mix integers and floats";
const NEEDS_INTEGERS: Fault = "this operator takes integers only";
pub(super) const SINGLE_IN_EXPRESSION: Fault =
    "a `0f` literal takes no sign and no operator: write its bits, a decimal or a `0d` literal";

#[inline]
pub(super) fn integer_literal(text: &str) -> Result<Constant, Fault> {
    let (digits, unsigned) = text.strip_suffix('U').map_or((text, false), |digits| (digits, true));
    let value = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => u64::from_str_radix(&digits[2..], 2),
        [b'0', _, ..] if digits.contains(['8', '9']) => {
            return Err("a leading zero makes this number octal");
        }
        [b'0', _, ..] => u64::from_str_radix(digits, 8),
        b"WARP_SZ" => Ok(32),
        _ => digits.parse(),
    };
    let value = value.map_err(|_| "this number does not fit 64 bits")?;
    Ok(i64::try_from(value).ok().filter(|_| !unsigned).map_or(Unsigned(value), Signed))
}

pub(super) fn float_literal(text: &str) -> Result<Constant, Fault> {
    let value = match text.as_bytes() {
        [b'0', b'f' | b'F', ..] => u32::from_str_radix(&text[2..], 16).ok().map(F32),
        [b'0', b'd' | b'D', ..] => u64::from_str_radix(&text[2..], 16).ok().map(F64),
        _ => {
            let is_zero =
                !text.split(['e', 'E']).next().unwrap_or(text).contains(|c| matches!(c, '1'..='9'));
            let fits = |value: &f64| value.is_normal() || is_zero;
            text.parse().ok().filter(fits).map(|value| F64(value.to_bits()))
        }
    };
    value.ok_or("this number is too large or too small for a normal double")
}

/// Applies a prefix operator or a cast, which is given as its type.
pub(super) fn unary(operator: &str, value: Constant) -> Result<Constant, Fault> {
    let Some(bits) = value.integer() else {
        return match operator {
            "+" => Ok(value),
            "-" => Ok(F64((-float(value)?).to_bits())),
            _ => Err(NEEDS_INTEGERS),
        };
    };
    Ok(match operator {
        "+" => value,
        "-" => integer(bits.wrapping_neg(), is_unsigned(value)),
        "!" => truth(bits == 0),
        "~" => integer(!bits, true),
        ".s64" => integer(bits, false),
        ".u64" => integer(bits, true),
        _ => return Err("the only casts are `(.s64)` and `(.u64)`"),
    })
}

/// Higher binds tighter, as in C.
pub(super) fn precedence(operator: &str) -> u8 {
    match operator {
        "*" | "/" | "%" => 10,
        "+" | "-" => 9,
        "<<" | ">>" => 8,
        "<" | ">" | "<=" | ">=" => 7,
        "==" | "!=" => 6,
        "&" => 5,
        "^" => 4,
        "|" => 3,
        "&&" => 2,
        _ => 1,
    }
}

pub(super) fn binary(left: Constant, operator: &str, right: Constant) -> Result<Constant, Fault> {
    let (Some(a), Some(b)) = (left.integer(), right.integer()) else {
        return float_binary(float(left)?, operator, float(right)?);
    };
    let unsigned = is_unsigned(left) || is_unsigned(right);
    let (wide_a, wide_b) = (a.cast_unsigned(), b.cast_unsigned());
    Ok(match operator {
        "/" | "%" if b == 0 => return Err("this constant expression divides by zero"),
        "+" => integer(a.wrapping_add(b), unsigned),
        "-" => integer(a.wrapping_sub(b), unsigned),
        "*" => integer(a.wrapping_mul(b), unsigned),
        "/" if unsigned => Unsigned(wide_a / wide_b),
        "/" => Signed(a.wrapping_div(b)),
        "%" => Unsigned(wide_a % wide_b),
        "<<" => integer(a.wrapping_shl(b as u32), is_unsigned(left)),
        ">>" if is_unsigned(left) => Unsigned(wide_a.wrapping_shr(b as u32)),
        ">>" => Signed(a.wrapping_shr(b as u32)),
        "&" => integer(a & b, unsigned),
        "^" => integer(a ^ b, unsigned),
        "|" => integer(a | b, unsigned),
        "&&" => truth(a != 0 && b != 0),
        "||" => truth(a != 0 || b != 0),
        _ if unsigned => compare(wide_a, operator, wide_b)?,
        _ => compare(a, operator, b)?,
    })
}

/// Unlike in C, the choice keeps its own signedness.
pub(super) fn choose(condition: Constant, yes: Constant, no: Constant) -> Result<Constant, Fault> {
    match [condition, yes, no].map(Constant::integer) {
        [Some(0), Some(_), Some(_)] => Ok(no),
        [Some(_), Some(_), Some(_)] => Ok(yes),
        _ => Err(NEEDS_INTEGERS),
    }
}

fn float_binary(a: f64, operator: &str, b: f64) -> Result<Constant, Fault> {
    let value = match operator {
        "/" if b == 0.0 => return Err("this constant expression divides by zero"),
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        _ => return compare(a, operator, b),
    };
    Ok(F64(value.to_bits()))
}

fn compare<T: PartialOrd>(a: T, operator: &str, b: T) -> Result<Constant, Fault> {
    Ok(truth(match operator {
        "<" => a < b,
        ">" => a > b,
        "<=" => a <= b,
        ">=" => a >= b,
        "==" => a == b,
        "!=" => a != b,
        _ => return Err(NEEDS_INTEGERS),
    }))
}

fn float(value: Constant) -> Result<f64, Fault> {
    match value {
        // In parentheses ptxas takes one, but reads its bits as those of a double: `-(0f3F800000)` is -0.
        F32(_) => Err(SINGLE_IN_EXPRESSION),
        F64(bits) => Ok(f64::from_bits(bits)),
        Signed(_) | Unsigned(_) => Err(MIXED),
    }
}

fn is_unsigned(value: Constant) -> bool {
    matches!(value, Unsigned(_))
}

fn integer(bits: i64, unsigned: bool) -> Constant {
    if unsigned { Unsigned(bits.cast_unsigned()) } else { Signed(bits) }
}

fn truth(holds: bool) -> Constant {
    Signed(holds.into())
}
