//! Literals and constant expressions, which are folded as they are read.

use std::cmp::Ordering;

use Value::{Double, Signed, Single, Unsigned};

use crate::{Constant, Result, lexer::Token, parser::Parser};

#[derive(Clone, Copy)]
enum Value {
    Signed(i64),
    Unsigned(u64),
    /// Kept as bits: the specification allows no arithmetic on these.
    Single(u32),
    Double(f64),
}

impl Value {
    fn bits(self) -> Option<u64> {
        match self {
            Signed(value) => Some(value as u64),
            Unsigned(value) => Some(value),
            Single(_) | Double(_) => None,
        }
    }
}

impl Parser<'_> {
    pub fn constant(&mut self) -> Result<Constant> {
        Ok(match self.conditional()? {
            Signed(value) => Constant::Integer(value as u64),
            Unsigned(value) => Constant::Integer(value),
            Single(bits) => Constant::F32(bits),
            Double(value) => Constant::F64(value.to_bits()),
        })
    }

    /// An expression whose value is an integer.
    pub fn integer(&mut self) -> Result<i64> {
        match self.constant()? {
            Constant::Integer(value) => Ok(value as i64),
            _ => self.fail("expected an integer, found a floating-point number"),
        }
    }

    /// A lone integer literal that fits `T`.
    pub fn count<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let Token::Number(text) = self.token else { return self.expected("a whole number") };
        let Some(value) = literal(text).and_then(Value::bits).and_then(|it| it.try_into().ok())
        else {
            return self.fail(format!("{} is not a whole number that fits here", self.token));
        };
        self.advance()?;
        Ok(value)
    }

    /// The `+4`, `+-4` or `-4` after a name, if there is one.
    pub fn offset(&mut self) -> Result<Option<i64>> {
        if self.at("+") || self.at("-") { self.integer().map(Some) } else { Ok(None) }
    }

    fn conditional(&mut self) -> Result<Value> {
        let condition = self.binary(1)?;
        if !self.eat("?")? {
            return Ok(condition);
        }
        let Some(condition) = condition.bits() else {
            return self.fail("a condition must be an integer");
        };
        let yes = self.nested(Self::conditional)?;
        self.expect(":")?;
        let no = self.nested(Self::conditional)?;
        let (taken, other) = if condition != 0 { (yes, no) } else { (no, yes) };
        Ok(match (taken, other) {
            (Signed(value), Unsigned(_)) => Unsigned(value as u64),
            _ => taken,
        })
    }

    fn binary(&mut self, least: u8) -> Result<Value> {
        let mut left = self.unary()?;
        while let Token::Sign(sign) = self.token
            && precedence(sign) >= least
        {
            self.advance()?;
            let right = self.nested(|parser| parser.binary(precedence(sign) + 1))?;
            let Some(value) = apply(sign, left, right) else {
                return self.fail(format!("`{sign}` has no value for these operands"));
            };
            left = value;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Value> {
        let token = self.token;
        let value = match token {
            Token::Number(text) => literal(text),
            Token::Name("WARP_SZ") => Some(Signed(32)),
            Token::Sign("(") => return self.nested(Self::parenthesised),
            Token::Sign(sign @ ("+" | "-" | "!" | "~")) => {
                self.advance()?;
                let value = prefix(sign, self.nested(Self::unary)?);
                return value.map_or_else(|| self.fail(format!("{token} needs an integer")), Ok);
            }
            _ => return self.expected("a value"),
        };
        let Some(value) = value else { return self.fail(format!("{token} is not a number")) };
        self.advance()?;
        Ok(value)
    }

    fn parenthesised(&mut self) -> Result<Value> {
        self.expect("(")?;
        let Token::Dotted(cast @ ("s64" | "u64")) = self.token else {
            let value = self.conditional()?;
            self.expect(")")?;
            return Ok(value);
        };
        self.advance()?;
        self.expect(")")?;
        match self.unary()?.bits() {
            Some(bits) if cast == "s64" => Ok(Signed(bits as i64)),
            Some(bits) => Ok(Unsigned(bits)),
            None => self.fail("only an integer can be cast"),
        }
    }
}

fn literal(text: &str) -> Option<Value> {
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'f' | b'F', hex @ ..] if hex.len() == 8 => {
            return u32::from_str_radix(&text[2..], 16).ok().map(Single);
        }
        [b'0', b'd' | b'D', hex @ ..] if hex.len() == 16 => {
            return u64::from_str_radix(&text[2..], 16).ok().map(f64::from_bits).map(Double);
        }
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        _ if text.contains(['.', 'e', 'E']) => return text.parse().ok().map(Double),
        [b'0', ..] => (8, text),
        _ => (10, text),
    };
    let unsigned = digits.strip_suffix('U');
    let value = u64::from_str_radix(unsigned.unwrap_or(digits), radix).ok()?;
    Some(match i64::try_from(value) {
        Ok(value) if unsigned.is_none() => Signed(value),
        _ => Unsigned(value),
    })
}

fn prefix(sign: &str, value: Value) -> Option<Value> {
    Some(match (sign, value) {
        ("+", _) => value,
        ("-", Signed(value)) => Signed(value.wrapping_neg()),
        ("-", Unsigned(value)) => Unsigned(value.wrapping_neg()),
        ("-", Single(bits)) => Single(bits ^ (1 << 31)),
        ("-", Double(value)) => Double(-value),
        ("!", _) => Signed((value.bits()? == 0).into()),
        _ => Unsigned(!value.bits()?),
    })
}

/// As in C; 0 for a sign that is no binary operator.
fn precedence(sign: &str) -> u8 {
    match sign {
        "||" => 1,
        "&&" => 2,
        "|" => 3,
        "^" => 4,
        "&" => 5,
        "==" | "!=" => 6,
        "<" | ">" | "<=" | ">=" => 7,
        "<<" | ">>" => 8,
        "+" | "-" => 9,
        "*" | "/" | "%" => 10,
        _ => 0,
    }
}

fn apply(sign: &str, left: Value, right: Value) -> Option<Value> {
    if let (Double(a), Double(b)) = (left, right) {
        return match sign {
            "+" => Some(Double(a + b)),
            "-" => Some(Double(a - b)),
            "*" => Some(Double(a * b)),
            "/" => Some(Double(a / b)),
            _ => compare(sign, a.partial_cmp(&b)?),
        };
    }
    let (a, b) = (left.bits()?, right.bits()?);
    let signed = matches!((left, right), (Signed(_), Signed(_)));
    let converted = |bits| if signed { Signed(bits as i64) } else { Unsigned(bits) };
    let shift = u32::try_from(b).ok();
    Some(match (sign, left) {
        ("+", _) => converted(a.wrapping_add(b)),
        ("-", _) => converted(a.wrapping_sub(b)),
        ("*", _) => converted(a.wrapping_mul(b)),
        ("/", _) if signed => Signed((a as i64).checked_div(b as i64)?),
        ("/", _) => Unsigned(a.checked_div(b)?),
        ("%", _) => Unsigned(a.checked_rem(b)?),
        ("<<", Signed(a)) => Signed(a.checked_shl(shift?)?),
        ("<<", _) => Unsigned(a.checked_shl(shift?)?),
        (">>", Signed(a)) => Signed(a.checked_shr(shift?)?),
        (">>", _) => Unsigned(a.checked_shr(shift?)?),
        ("&", _) => Unsigned(a & b),
        ("|", _) => Unsigned(a | b),
        ("^", _) => Unsigned(a ^ b),
        ("&&", _) => Signed((a != 0 && b != 0).into()),
        ("||", _) => Signed((a != 0 || b != 0).into()),
        _ if signed => compare(sign, (a as i64).cmp(&(b as i64)))?,
        _ => compare(sign, a.cmp(&b))?,
    })
}

fn compare(sign: &str, order: Ordering) -> Option<Value> {
    let holds = match sign {
        "==" => order.is_eq(),
        "!=" => order.is_ne(),
        "<" => order.is_lt(),
        ">" => order.is_gt(),
        "<=" => order.is_le(),
        ">=" => order.is_ge(),
        _ => return None,
    };
    Some(Signed(holds.into()))
}
