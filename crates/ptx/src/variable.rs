//! Declarations of variables and parameters, with their initialisers.

use crate::{
    Constant, Initial, InitialAddress, Linkage, Result, Space, Type, Variable, lexer::Token,
    parser::Parser,
};

/// More than any device has, and small enough that sums of sizes cannot overflow.
const MAX_VARIABLE_BYTES: u64 = 1 << 40;

type Values = Vec<(u64, Initial)>;

impl Parser<'_> {
    /// `.global .u32 a = 1, b[4];`
    pub fn variables(&mut self, linkage: Linkage) -> Result<Vec<Variable>> {
        let kind = self.kind(linkage)?;
        let variables = self.commas(|parser| parser.declarator(kind.clone()))?;
        self.expect(";")?;
        Ok(variables)
    }

    /// A list in parentheses, if there is one.
    pub fn parameters(&mut self) -> Result<Vec<Variable>> {
        if !self.eat("(")? {
            return Ok(Vec::new());
        }
        self.commas_until(")", |parser| {
            let kind = parser.kind(Linkage::Internal)?;
            parser.declarator(kind)
        })
    }

    /// What comes before the names, as a variable that has none yet.
    fn kind(&mut self, linkage: Linkage) -> Result<Variable> {
        let (mut space, mut ty, mut vector, mut align) = (None, None, 1, None);
        let mut is_pointer = false;
        while let Token::Dotted(word) = self.token {
            match (word, space_named(word), type_named(word)) {
                ("align", ..) => align = Some(self.alignment()?),
                ("ptr", ..) => is_pointer = self.pointee().map(|()| true)?,
                ("attribute", ..) => {
                    self.advance()?;
                    self.skip_group("(", ")")?;
                }
                ("v2" | "v4" | "v8", ..) => {
                    vector = u32::from(word.as_bytes()[1] - b'0');
                    self.advance()?;
                }
                (_, named @ Some(_), _) if space.is_none() => {
                    space = named;
                    self.advance()?;
                }
                (_, _, named @ Some(_)) if ty.is_none() => {
                    ty = named;
                    self.advance()?;
                }
                _ => break,
            }
        }
        let Some(space) = space else { return self.expected("a declaration") };
        let Some(ty) = ty else { return self.expected("a type") };
        Ok(Variable {
            name: String::new(),
            linkage,
            space,
            ty,
            vector,
            align,
            is_pointer,
            range: None,
            dimensions: Vec::new(),
            initialiser: None,
            line: self.line,
        })
    }

    fn alignment(&mut self) -> Result<u32> {
        self.advance()?;
        let bytes: u32 = self.count()?;
        if !bytes.is_power_of_two() {
            return self.fail(format!("an alignment of {bytes} is not a power of two"));
        }
        Ok(bytes)
    }

    /// `.ptr .global .align 16`, which is only a promise to the optimiser.
    fn pointee(&mut self) -> Result<()> {
        self.advance()?;
        if matches!(self.token, Token::Dotted(word) if space_named(word).is_some()) {
            self.advance()?;
        }
        if self.token == Token::Dotted("align") {
            self.alignment()?;
        }
        Ok(())
    }

    fn declarator(&mut self, mut variable: Variable) -> Result<Variable> {
        variable.line = self.line;
        variable.name = self.name()?;
        if self.eat("<")? {
            variable.range = Some(self.count()?);
            self.expect(">")?;
        }
        let open_ended = self.at("[") && self.following()? == Token::Sign("]");
        while self.eat("[")? {
            let omitted = open_ended && variable.dimensions.is_empty();
            variable.dimensions.push(if omitted { 0 } else { self.integer()? as u64 });
            self.expect("]")?;
        }
        self.check_size(&variable)?;
        if self.eat("=")? {
            self.initialiser(&mut variable, open_ended)?;
            self.check_size(&variable)?;
        }
        Ok(variable)
    }

    fn check_size(&self, variable: &Variable) -> Result<()> {
        let lengths = variable.dimensions.iter().map(|&length| length.max(1));
        let element = variable.ty.bytes() * u64::from(variable.vector);
        let bytes = lengths.fold(element, u64::saturating_mul);
        if bytes > MAX_VARIABLE_BYTES {
            return self.fail(format!(
                "`{:.60}` is larger than 1 TiB, with {bytes} bytes or more; check its lengths",
                variable.name
            ));
        }
        Ok(())
    }

    fn initialiser(&mut self, variable: &mut Variable, open_ended: bool) -> Result<()> {
        if variable.ty == Type::Opaque {
            return self.skip_group("{", "}");
        }
        // How many scalars a list at each depth of braces may hold.
        let mut extents = variable.dimensions.clone();
        extents.extend((variable.vector > 1).then_some(u64::from(variable.vector)));
        for depth in (1..extents.len()).rev() {
            extents[depth - 1] *= extents[depth];
        }
        let mut values = Vec::new();
        if extents.is_empty() {
            values.push((0, self.initial()?));
        } else if open_ended {
            extents[0] = MAX_VARIABLE_BYTES;
            let scalars = self.braced_values(&extents, 0, &mut values)?;
            variable.dimensions[0] = scalars.div_ceil(extents.get(1).map_or(1, |&row| row.max(1)));
        } else {
            self.braced_values(&extents, 0, &mut values)?;
        }
        variable.initialiser = Some(values);
        Ok(())
    }

    /// Gives the number of scalars that the list spans.
    fn braced_values(&mut self, extents: &[u64], start: u64, values: &mut Values) -> Result<u64> {
        self.expect("{")?;
        let mut filled = 0_u64;
        self.commas_until("}", |parser| {
            match extents.get(1) {
                Some(&row) if parser.at("{") => {
                    filled = filled.next_multiple_of(row.max(1));
                    parser.nested(|it| it.braced_values(&extents[1..], start + filled, values))?;
                    filled += row;
                }
                _ => {
                    values.push((start + filled, parser.initial()?));
                    filled += 1;
                }
            }
            if filled > extents[0] || extents.get(1) == Some(&0) {
                return parser.fail("the initialiser has more values than the variable");
            }
            Ok(())
        })?;
        Ok(filled)
    }

    fn initial(&mut self) -> Result<Initial> {
        if !matches!(self.token, Token::Number(_)) || self.following()? != Token::Sign("(") {
            return self.unmasked();
        }
        let mask: u64 = self.count()?;
        let Some(byte) = (0..8).find(|byte| mask == 0xFF << (8 * byte)) else {
            return self.fail(format!("the mask {mask:#X} does not select one byte"));
        };
        self.expect("(")?;
        let mut value = self.unmasked()?;
        match &mut value {
            Initial::Address(address) => address.byte = Some(byte),
            Initial::Constant(Constant::Integer(bits)) => *bits = (*bits & mask) >> (8 * byte),
            Initial::Constant(_) => return self.fail("a mask needs an address or an integer"),
        }
        self.expect(")")?;
        Ok(value)
    }

    fn unmasked(&mut self) -> Result<Initial> {
        if !matches!(self.token, Token::Name(name) if name != "WARP_SZ") {
            return self.constant().map(Initial::Constant);
        }
        let mut name = self.name()?;
        let generic = name == "generic" && self.eat("(")?;
        if generic {
            name = self.name()?;
            self.expect(")")?;
        }
        let offset = self.offset()?.unwrap_or(0);
        Ok(Initial::Address(Box::new(InitialAddress { name, generic, offset, byte: None })))
    }
}

fn space_named(word: &str) -> Option<Space> {
    Some(match word {
        "reg" => Space::Reg,
        "param" => Space::Param,
        "local" => Space::Local,
        "shared" => Space::Shared,
        "global" => Space::Global,
        "const" => Space::Const,
        "tex" => Space::Tex,
        _ => return None,
    })
}

fn type_named(word: &str) -> Option<Type> {
    let width = || word[1..].parse().ok();
    Some(match word {
        "pred" => Type::Pred,
        "b8" | "b16" | "b32" | "b64" | "b128" => Type::Bits(width()?),
        "u8" | "u16" | "u32" | "u64" => Type::Unsigned(width()?),
        "s8" | "s16" | "s32" | "s64" => Type::Signed(width()?),
        "f16" | "f32" | "f64" => Type::Float(width()?),
        "f16x2" => Type::F16x2,
        "bf16" => Type::Bf16,
        "bf16x2" => Type::Bf16x2,
        "texref" | "samplerref" | "surfref" => Type::Opaque,
        _ => return None,
    })
}
