//! Instructions and their operands.

use crate::{Constant, Guard, Instruction, Operand, Result, lexer::Token, parser::Parser};

impl Parser<'_> {
    pub fn instruction(&mut self) -> Result<Instruction> {
        let line = self.line;
        let guard = match self.eat("@")? {
            true => Some(Guard { negated: self.eat("!")?, predicate: self.name()? }),
            false => None,
        };
        if !matches!(self.token, Token::Name(name) if name.starts_with(char::is_alphabetic)) {
            return self.expected("an instruction");
        }
        let (start, mut mnemonic) = (self.start(), vec![self.name()?]);
        while let Token::Dotted(modifier) = self.token {
            mnemonic.push(modifier.to_owned());
            self.advance()?;
        }
        let mnemonic_span = self.since(start);
        // Anywhere else, a parenthesis opens a constant expression.
        let takes_lists = mnemonic[0] == "call";
        let operands = self.commas_until(";", |parser| {
            if takes_lists && parser.eat("(")? {
                return parser.commas_until(")", Self::scalar).map(Operand::List);
            }
            parser.operand()
        })?;
        Ok(Instruction { guard, mnemonic, mnemonic_span, operands, line, location: self.location })
    }

    fn operand(&mut self) -> Result<Operand> {
        if self.eat("[")? {
            return self.bracketed();
        }
        let first = self.scalar_or_vector()?;
        if self.eat("|")? {
            return Ok(Operand::Pair(Box::new(first), Box::new(self.scalar()?)));
        }
        Ok(first)
    }

    fn bracketed(&mut self) -> Result<Operand> {
        let parts = self.commas_until("]", Self::scalar_or_vector)?;
        let (base, offset) = match <[Operand; 1]>::try_from(parts) {
            Ok([Operand::Name(name)]) => (Some(name), 0),
            Ok([Operand::Offset(name, offset)]) => (Some(name), offset),
            Ok([Operand::Constant(Constant::Integer(address))]) => (None, address as i64),
            Err(parts) if !parts.is_empty() => return Ok(Operand::Coordinates(parts)),
            _ => return self.fail("an address is a name, an integer or their sum"),
        };
        Ok(Operand::Address { base, offset })
    }

    fn scalar_or_vector(&mut self) -> Result<Operand> {
        if !self.eat("{")? {
            return self.scalar();
        }
        let elements = self.commas(Self::scalar)?;
        self.expect("}")?;
        Ok(Operand::Vector(elements))
    }

    fn scalar(&mut self) -> Result<Operand> {
        let is_name = |token| matches!(token, Token::Name(name) if name != "WARP_SZ");
        if self.eat_token(Token::Name("_"))? {
            return Ok(Operand::Sink);
        }
        if (self.at("!") || self.at("-")) && is_name(self.following()?) {
            let wrap = if self.at("!") { Operand::Not } else { Operand::Negated };
            self.advance()?;
            return self.name_with_components().map(wrap);
        }
        if !is_name(self.token) {
            return self.constant().map(Operand::Constant);
        }
        let name = self.name_with_components()?;
        if self.eat("[")? {
            let index = self.integer()?;
            self.expect("]")?;
            return Ok(Operand::Element(name, index));
        }
        Ok(match self.offset()? {
            Some(offset) => Operand::Offset(name, offset),
            None => Operand::Name(name),
        })
    }

    fn name_with_components(&mut self) -> Result<String> {
        let mut name = self.name()?;
        while let Token::Dotted(component) = self.token {
            name.extend([".", component]);
            self.advance()?;
        }
        Ok(name)
    }
}
