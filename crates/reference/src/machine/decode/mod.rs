//! Turns the tree of one function into code.

mod compute;
mod control;
mod flags;
mod gate;
mod matrix;
mod memory;
mod names;
mod operand;
mod rank;
mod retry;
mod special;
mod texture;
mod together;
mod transfer;

use std::{collections::HashMap, sync::Arc};

use archsweep_ptx as syntax;
use archsweep_ptx::{Location, Statement};

use self::names::{Scope, Usage};
use super::{
    Error, Program,
    code::{Compute, Function, Instruction, Op, Register},
    flow,
    symbols::Symbols,
};
use crate::alu;

/// The history of a location keeps an instruction's number in 22 bits.
const MOST_INSTRUCTIONS: usize = 1 << 22;

/// What all the functions of a program share.
#[derive(Default)]
pub struct Cache {
    mnemonics: HashMap<String, Arc<str>>,
    operations: HashMap<String, Option<Arc<alu::Operation>>>,
    files: HashMap<(usize, u32), u32>,
    /// Summed over the branches that have a table.
    targets: usize,
}

/// Why an instruction has no code.
enum Refusal {
    /// It stops only a thread that comes to it.
    Unsupported,
    /// Likewise, because of this name.
    Lacks(String),
    Undeclared(String),
}

type Decoded<T> = Result<T, Refusal>;

pub struct Decoder<'a, 'b> {
    program: &'b mut Program,
    cache: &'b mut Cache,
    module: usize,
    tree: &'a syntax::Module,
    symbols: &'a Symbols<'a>,
    scopes: Vec<Scope<'a>>,
    /// Only registers that an instruction names get a number.
    registers: Vec<Usage>,
    /// The target and source of each `mov` and `cvt`, which `-G` puts between a load and its test.
    copies: Vec<(Register, Register)>,
    carry: Option<Register>,
    /// The instruction after each label. Branches hold an index into this until the end.
    labels: Vec<u32>,
    frame_top: u32,
    function: Function,
    exposes_parameters: bool,
}

impl<'a, 'b> Decoder<'a, 'b> {
    pub fn new(
        program: &'b mut Program,
        cache: &'b mut Cache,
        module: usize,
        tree: &'a syntax::Module,
        symbols: &'a Symbols<'a>,
    ) -> Self {
        Self {
            program,
            cache,
            module,
            tree,
            symbols,
            scopes: vec![Scope::default()],
            registers: Vec::new(),
            copies: Vec::new(),
            carry: None,
            labels: Vec::new(),
            frame_top: 0,
            function: Function::default(),
            exposes_parameters: false,
        }
    }

    pub fn function(mut self, tree: &'a syntax::Function) -> Result<Function, Error> {
        self.function.name = tree.name.clone();
        let Some(body) = &tree.body else { return Ok(self.function) };
        let start = self.program.code.len();
        self.declare_locals(body)?;
        self.declare_signature(tree)?;
        self.block(body)?;
        self.emit(Op::Return, "ret");
        if self.program.code.len() >= MOST_INSTRUCTIONS {
            return Err(Error::Limit(format!("the PTX has over {MOST_INSTRUCTIONS} instructions")));
        }
        self.finish(start);
        rank::assign(&mut self.program.code[start..], start);
        let frame_bytes = self.function.frame_bytes.next_multiple_of(16);
        Ok(Function {
            start: Some(start as u32),
            is_kernel: tree.is_kernel,
            is_debug: self.tree.target.iter().any(|it| it == "debug"),
            registers: self.registers.len() as u32,
            frame_bytes,
            local_bytes: match self.exposes_parameters {
                true => frame_bytes,
                false => self.function.local_bytes,
            },
            directives: tree.directives.clone(),
            ..self.function
        })
    }

    fn block(&mut self, statements: &'a [Statement]) -> Result<(), Error> {
        let frame_top = self.frame_top;
        self.open_scope(statements);
        for statement in statements {
            match statement {
                Statement::Variable(variable) => self.declare(variable)?,
                Statement::Block(inner) => self.block(inner)?,
                Statement::Instruction(instruction) => self.instruction(instruction)?,
                Statement::Label { name, .. } => {
                    if let Ok(label) = self.label(name) {
                        self.labels[label as usize] = self.program.code.len() as u32;
                    }
                }
                _ => {}
            }
        }
        self.scopes.pop();
        self.frame_top = frame_top;
        Ok(())
    }

    fn instruction(&mut self, tree: &'a syntax::Instruction) -> Result<(), Error> {
        let mnemonic = self.mnemonic(tree.mnemonic.join("."));
        let mut guard = None;
        let op = match self.guard(tree).map(|it| guard = it).and_then(|()| self.op(tree)) {
            Ok(op) => op,
            Err(Refusal::Unsupported) => Op::Unsupported(mnemonic.to_string()),
            Err(Refusal::Lacks(name)) => Op::Unsupported(format!("{mnemonic} {name}")),
            Err(Refusal::Undeclared(name)) => {
                let message = format!("`{name}` is not declared");
                return Err(Error::Syntax { module: self.module, line: tree.line, message });
            }
        };
        let source = tree.location.and_then(|it| self.source_line(it));
        self.program.code.push(Instruction { op, guard, rank: 0, mnemonic, source });
        Ok(())
    }

    /// Adds an instruction that the text only implies.
    fn emit(&mut self, op: Op, mnemonic: &str) {
        let mnemonic = self.mnemonic(mnemonic.into());
        self.program.code.push(Instruction { op, guard: None, rank: 0, mnemonic, source: None });
    }

    fn guard(&mut self, tree: &'a syntax::Instruction) -> Decoded<Option<(Register, bool)>> {
        let Some(guard) = &tree.guard else { return Ok(None) };
        let register = self.register(&guard.predicate)?;
        self.registers[register as usize].read(1);
        Ok(Some((register, guard.negated)))
    }

    fn op(&mut self, tree: &'a syntax::Instruction) -> Decoded<Op> {
        let parts = Vec::from_iter(tree.mnemonic.iter().map(String::as_str));
        let operands = &tree.operands[..];
        match parts[0] {
            "ld" | "ldu" | "st" | "atom" | "red" | "cp" | "cvta" | "isspacep" | "membar"
            | "fence" | "prefetch" | "prefetchu" | "createpolicy" | "applypriority"
            | "mbarrier" | "mapa" | "getctarank" => self.memory(&parts, operands),
            "bra" | "brx" | "call" | "ret" | "exit" | "trap" | "brkpt" | "nanosleep"
            | "pmevent" | "griddepcontrol" | "setmaxnreg" => self.control(&parts, operands),
            "bar" | "barrier" | "shfl" | "vote" | "match" | "redux" | "elect" | "activemask" => {
                self.together(&parts, operands)
            }
            "mma" | "wmma" | "wgmma" | "ldmatrix" | "stmatrix" | "movmatrix" => {
                self.matrix(&parts, operands)
            }
            "tex" | "tld4" | "txq" | "suld" | "sust" | "suq" => self.texture(&parts, operands),
            _ => self.compute(&parts, operands),
        }
    }

    /// Fills in what only the whole function tells.
    fn finish(&mut self, start: usize) {
        for &(to, from) in self.copies.iter().rev() {
            self.registers[from as usize].tested |= self.registers[to as usize].tested;
        }
        let usage = |register: Register| self.registers[register as usize];
        for instruction in &mut self.program.code[start..] {
            match &mut instruction.op {
                Op::Branch(target) => *target = self.labels[*target as usize],
                Op::Switch(_, targets) => {
                    targets.iter_mut().for_each(|it| *it = self.labels[*it as usize]);
                }
                Op::Load(access, to) => {
                    access.tested = to.iter().flatten().any(|&it| usage(it).tested);
                    access.polls = access.tested && access.strong.is_some();
                    let is_kept =
                        |&it: &Register| access.strong.is_some() || usage(it).read_bits != 0;
                    to.iter_mut().for_each(|to| *to = to.filter(is_kept));
                }
                Op::Atomic(access, atomic) => {
                    let is_read = |&it: &Register| usage(it).read_bits != 0;
                    atomic.to.iter_mut().for_each(|to| *to = to.filter(is_read));
                    access.polls =
                        !atomic.swaps && atomic.to.iter().flatten().any(|&it| usage(it).tested);
                }
                Op::Compute(Compute { cast_bits: Some(bits), to, .. }) => {
                    *bits = to.iter().flatten().map(|&it| usage(it).read_bits).max().unwrap_or(0);
                }
                _ => {}
            }
        }
        let code = &mut self.program.code[start..];
        for at in 0..code.len() {
            let may_poll = code[at].op.access().is_some_and(|it| it.polls);
            let polls = may_poll && flow::is_in_waiting_loop(code, start, at);
            if let Op::Load(access, _) | Op::Atomic(access, _) = &mut code[at].op {
                access.polls = polls;
            }
            let retries = retry::varying(code, (start, at), |it| usage(it).writes == 1);
            if let Op::Gate(_, gate) = &mut code[at].op {
                gate.retries = retries;
            }
        }
        flags::find(code, start);
    }

    fn mnemonic(&mut self, text: String) -> Arc<str> {
        self.cache.mnemonics.entry(text).or_insert_with_key(|it| it.as_str().into()).clone()
    }

    /// The innermost line in the function's own file, since the user did not write the headers.
    fn source_line(&mut self, location: Location) -> Option<(u32, u32)> {
        let chain = [Some(location.position), location.inlined_at, Some(location.outermost)];
        let own = |it: &syntax::Position| it.file == location.outermost.file && it.line != 0;
        let position = chain.into_iter().flatten().find(own)?;
        let name = self.tree.files.get(&position.file)?;
        let file = self.cache.files.entry((self.module, position.file)).or_insert_with(|| {
            self.program.files.push(name.clone());
            self.program.files.len() as u32 - 1
        });
        Some((*file, position.line))
    }
}
