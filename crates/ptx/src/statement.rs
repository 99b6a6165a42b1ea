//! The bodies of functions.

use std::collections::HashMap;

use crate::{
    Extent, Location, Position, Result, Signature, Statement, lexer::Token, parser::Parser,
};

impl Parser<'_> {
    pub fn body(&mut self) -> Result<Vec<Statement>> {
        if self.extent < Extent::Whole {
            return self.skip_group("{", "}").map(|()| Vec::new());
        }
        self.location = None;
        self.outermost = HashMap::new();
        self.block()
    }

    fn block(&mut self) -> Result<Vec<Statement>> {
        self.expect("{")?;
        let mut statements = Vec::new();
        while !self.eat("}")? {
            if self.at("{") {
                statements.push(Statement::Block(self.nested(Self::block)?));
            } else {
                self.statement(&mut statements)?;
            }
        }
        Ok(statements)
    }

    fn statement(&mut self, statements: &mut Vec<Statement>) -> Result<()> {
        match self.token {
            Token::End => return self.expected("`}`"),
            Token::Sign(";") => self.advance()?,
            Token::Dotted("loc") => self.debug(Self::source_location)?,
            Token::Dotted("file") => self.debug(Self::source_file)?,
            Token::Dotted("pragma") => self.pragma()?,
            Token::Dotted(_) => {
                let linkage = self.linkage()?;
                statements.extend(self.variables(linkage)?.into_iter().map(Statement::Variable));
            }
            Token::Name(_) if self.following()? == Token::Sign(":") => {
                statements.push(self.labelled()?);
            }
            _ => statements.push(Statement::Instruction(self.instruction()?)),
        }
        Ok(())
    }

    fn labelled(&mut self) -> Result<Statement> {
        let line = self.line;
        let name = self.name()?;
        self.expect(":")?;
        let statement = if self.eat_token(Token::Dotted("callprototype"))? {
            let returns = self.parameters()?;
            self.name()?;
            let signature = Signature { returns, parameters: self.parameters()? };
            self.directives()?;
            Statement::Prototype { name, signature, line }
        } else if self.eat_token(Token::Dotted("branchtargets"))? {
            Statement::BranchTargets { name, labels: self.commas(Self::name)?, line }
        } else if self.eat_token(Token::Dotted("calltargets"))? {
            Statement::CallTargets { name, functions: self.commas(Self::name)?, line }
        } else {
            return Ok(Statement::Label { name, line });
        };
        self.expect(";")?;
        Ok(statement)
    }

    /// `.loc 1 20 3, function_name label+4, inlined_at 1 50 9`
    fn source_location(&mut self) -> Result<()> {
        self.advance()?;
        let position = self.position()?;
        let mut inlined_at = None;
        while self.eat(",")? {
            if self.eat_token(Token::Name("inlined_at"))? {
                inlined_at = Some(self.position()?);
            } else if self.eat_token(Token::Name("function_name"))? {
                if !self.eat_token(Token::Dotted("debug_str"))? {
                    self.name()?;
                }
                self.offset()?;
            } else {
                return self.expected("`function_name` or `inlined_at`");
            }
        }
        let outermost =
            inlined_at.map_or(position, |call| self.outermost.get(&call).copied().unwrap_or(call));
        self.outermost.insert(position, outermost);
        self.location = Some(Location { position, inlined_at, outermost });
        Ok(())
    }

    fn position(&mut self) -> Result<Position> {
        Ok(Position { file: self.count()?, line: self.count()?, column: self.count()? })
    }
}
