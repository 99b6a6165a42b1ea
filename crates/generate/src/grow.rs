//! Grows a kernel from a seed, backwards from what it stores, so that none of it is dead.
//!
//! Optimisers go wrong where they fold a few instructions into one. So each kernel has a few
//! favourite operations, its chains are short, and it uses values and constants again.

use std::mem;

use crate::{
    constants::Constants,
    kernel::{Class, Counting, Kernel, Language, Operand, Register, Statement},
    operation::{Level, Op, Role, Source},
    random::Random,
};

/// From Volta on, threads are scheduled independently. Turing is the oldest that CUDA 13 reads.
const HIGHEST_FLOOR: u32 = 75;
const MOST_NESTING: u32 = 2;

/// Kernel `number` of a seed is the same on every machine, for one language and level.
pub struct Generator {
    language: Language,
    level: Level,
    /// For each class, the operations that give it from sources. Each stands as often as it weighs.
    computing: [Vec<Op>; 8],
    /// Those that give a word from nothing, such as the thread's number.
    starting: Vec<Op>,
}

impl Generator {
    pub fn new(language: Language, level: Level) -> Self {
        let (mut computing, mut starting) = (<[Vec<Op>; 8]>::default(), Vec::new());
        for op in Op::all(language).filter(|it| level.has(it.row.needs)) {
            let list =
                if op.from.is_empty() { &mut starting } else { &mut computing[op.to as usize] };
            let times = (op.row.weight as usize * 24).div_ceil(op.variant.1);
            list.extend(std::iter::repeat_n(op, times));
        }
        Self { language, level, computing, starting }
    }

    pub fn kernel(&self, seed: u64, number: u64) -> Kernel {
        let mut random = Random::new(seed, number);
        let words = &self.computing[Class::Word as usize];
        let favourites = (0..2 + random.below(5)).map(|_| random.pick(words)).collect();
        let mut growth = Growth {
            generator: self,
            favourites,
            favourite_start: random.below(100),
            constant_percent: random.pick(&[35, 55, 75]),
            control_percent: random.pick(&[0, 0, 10, 20, 35]),
            budget: 10 + random.below(16),
            random,
            constants: Constants::default(),
            scope: Vec::new(),
            block: Vec::new(),
            registers: 0,
            nesting: 0,
        };
        growth.body();
        self.with_body(growth.block)
    }

    /// Copies an input to its output, and is the same in every release.
    pub fn plain(&self) -> Kernel {
        let (to, values) = (Register(Class::Word, 0), std::array::from_fn(|lane| lane as u64 + 1));
        self.with_body(vec![Statement::Load { to, values: values.into() }, Statement::Store(to)])
    }

    /// Whether the kernel is of its language, and needs nothing that its level lacks.
    pub fn admits(&self, kernel: &Kernel) -> bool {
        kernel.language == self.language && self.level.has(crate::ptx::level(&[kernel]))
    }

    fn with_body(&self, body: Vec<Statement>) -> Kernel {
        Kernel { language: self.language, floor: self.level.architecture.min(HIGHEST_FLOOR), body }
    }
}

struct Growth<'a> {
    generator: &'a Generator,
    random: Random,
    constants: Constants,
    favourites: Vec<Op>,
    favourite_start: u32,
    constant_percent: u32,
    control_percent: u32,
    /// How many more operations may have sources that are computed.
    budget: u32,
    /// The registers that have a value here, the latest last.
    scope: Vec<Register>,
    block: Vec<Statement>,
    registers: u16,
    nesting: u32,
}

impl Growth<'_> {
    fn body(&mut self) {
        while self.budget > 0 {
            let class = match self.random.below(16) {
                0 => Class::Long,
                1 => self.random.pick(&Class::ALL[1..]),
                _ => Class::Word,
            };
            let is_known = !self.generator.computing[class as usize].is_empty();
            let depth = 2 + self.random.below(5);
            let value = self.computed(if is_known { class } else { Class::Word }, depth);
            self.block.push(Statement::Store(value));
        }
    }

    fn fresh(&mut self, class: Class) -> Register {
        self.registers += 1;
        Register(class, self.registers - 1)
    }

    /// Mostly one of the latest.
    fn known(&mut self, class: Class) -> Option<Register> {
        let all = || self.scope.iter().rev().copied().filter(move |it| it.0 == class);
        let count = all().count() as u32;
        let reach = if self.random.chance(60) { count.min(2) } else { count };
        all().nth(self.random.below(reach) as usize)
    }

    fn value(&mut self, class: Class, depth: u32) -> Register {
        let is_last = depth == 0 || self.budget == 0;
        if self.random.chance(if is_last { 55 } else { 6 })
            && let Some(known) = self.known(class)
        {
            return known;
        }
        let converts = class != Class::Word && self.budget > 0 && self.random.chance(70);
        if !is_last || converts {
            return self.computed(class, depth.max(1));
        }
        let to = self.fresh(class);
        self.start(to);
        self.scope.push(to);
        to
    }

    fn computed(&mut self, class: Class, depth: u32) -> Register {
        let to = self.fresh(class);
        let has_control = self.nesting < MOST_NESTING && self.random.chance(self.control_percent);
        match self.random.below(10) {
            _ if !has_control || class == Class::Flag => self.assign(to, depth),
            0..6 => self.branch(to, depth),
            _ => self.repeat(to, depth),
        }
        self.scope.push(to);
        to
    }

    /// Gives a register a value of which the compiler knows all, something or nothing.
    fn start(&mut self, to: Register) {
        let choice =
            if self.random.chance(50) { self.favourite_start } else { self.random.below(100) };
        let statement = match choice {
            0..20 if to.0.has_constants() => return self.constant(to),
            20..75 if to.0 == Class::Word => {
                let op = self.random.pick(&self.generator.starting);
                Statement::Compute { op, to, from: Vec::new() }
            }
            _ => {
                Statement::Load { to, values: self.constants.column(&mut self.random, to.0).into() }
            }
        };
        self.block.push(statement);
    }

    fn constant(&mut self, to: Register) {
        let source = Source { class: to.0, role: Role::Any };
        let value = self.constants.for_source(&mut self.random, source);
        self.copy(to, Operand::Constant(value));
    }

    fn copy(&mut self, to: Register, from: Operand) {
        let op = Op::mov(self.generator.language, to.0);
        self.block.push(Statement::Compute { op, to, from: vec![from] });
    }

    fn operation(&mut self, class: Class) -> Op {
        loop {
            let op = match class == Class::Word && self.random.chance(55) {
                true => self.random.pick(&self.favourites),
                false => self.random.pick(&self.generator.computing[class as usize]),
            };
            if self.nesting == 0 || !op.row.is_collective {
                return op;
            }
        }
    }

    /// One source carries the chain on, and the others are mostly constants or near at hand.
    fn assign(&mut self, to: Register, depth: u32) {
        self.budget = self.budget.saturating_sub(1);
        let op = self.operation(to.0);
        let is_data = |it: &Source| matches!(it.role, Role::Any | Role::Register);
        let data = Vec::from_iter((0..op.from.len()).filter(|&it| is_data(&op.from[it])));
        let chained = if data.is_empty() { 0 } else { self.random.pick(&data) };
        let mut from = vec![Operand::Constant(0); op.from.len()];
        for place in (chained..from.len()).chain(0..chained) {
            let source = op.from[place];
            let (constant_percent, depth) = match source.role {
                Role::Table | Role::Divisor => (100, 0),
                _ if place == chained => (4, depth - 1),
                Role::Amount | Role::Selector => (85, self.random.below(depth.min(2))),
                Role::Bound => (70, 0),
                Role::Any | Role::Register => (self.constant_percent, self.random.below(depth) / 2),
            };
            from[place] = match source.takes_constants() && self.random.chance(constant_percent) {
                true => Operand::Constant(self.constants.for_source(&mut self.random, source)),
                false => Operand::Register(self.value(source.class, depth)),
            };
        }
        self.block.push(Statement::Compute { op, to, from });
    }

    /// What a register holds before a branch or a loop, or on a path that computes nothing.
    fn initialise(&mut self, to: Register) {
        if to.0.has_constants() && self.random.chance(50) {
            return self.constant(to);
        }
        let depth = self.random.below(2);
        let from = self.value(to.0, depth);
        self.copy(to, Operand::Register(from));
    }

    fn update(&mut self, to: Register, depth: u32) {
        match self.random.below(12) {
            0 | 1 => self.initialise(to),
            2 if self.nesting < MOST_NESTING => self.branch(to, depth),
            _ => self.assign(to, depth),
        }
    }

    fn within(&mut self, fill: impl FnOnce(&mut Self)) -> Vec<Statement> {
        let (outer, known) = (mem::take(&mut self.block), self.scope.len());
        self.nesting += 1;
        fill(self);
        self.nesting -= 1;
        self.scope.truncate(known);
        mem::replace(&mut self.block, outer)
    }

    /// What the condition compares is near at hand afterwards, since a branch tells something of it.
    fn condition(&mut self) -> Register {
        let depth = 1 + self.random.below(4) / 2 + self.random.below(2);
        let condition = self.value(Class::Flag, depth);
        let compared = self.block.last().filter(|it| it.written() == Some(condition));
        self.scope.extend(compared.into_iter().flat_map(Statement::read));
        condition
    }

    fn branch(&mut self, to: Register, depth: u32) {
        let has_otherwise = self.random.chance(40);
        if !has_otherwise && !self.scope.contains(&to) {
            self.initialise(to);
            self.scope.push(to);
        }
        let condition = self.condition();
        let then = self.within(|it| {
            it.update(to, depth);
            let is_stored = it.random.chance(12);
            it.block.extend(is_stored.then_some(Statement::Store(to)));
        });
        let otherwise = match has_otherwise {
            true => self.within(|it| it.update(to, depth.div_ceil(2))),
            false => Vec::new(),
        };
        let (when, is_guard) = (self.random.chance(50), self.random.chance(30));
        self.block.push(Statement::If { condition, when, is_guard, then, otherwise });
    }

    fn repeat(&mut self, to: Register, depth: u32) {
        // Once an empty loop is gone, constants are folded by later passes than otherwise.
        if self.random.chance(20) {
            self.add_loop(|_| ());
        }
        let others = Vec::from_iter((0..self.random.below(3)).map(|_| self.fresh(Class::Word)));
        for &register in others.iter().chain([&to]) {
            self.initialise(register);
        }
        self.scope.extend(others.iter().chain([&to]));
        self.add_loop(|it| {
            let mut order = [&others[..], &[to]].concat();
            let turn = it.random.below(order.len() as u32);
            order.rotate_left(turn as usize);
            for register in order {
                if it.random.chance(8) {
                    let condition = it.condition();
                    it.block.push(Statement::Break(condition));
                }
                it.scope.push(register);
                let depth = 1 + it.random.below(depth.min(3));
                it.update(register, depth);
            }
            let is_stored = it.random.chance(8);
            it.block.extend(is_stored.then_some(Statement::Store(to)));
        });
        let unread = others.into_iter().filter(|&it| {
            let body = self.block.last().map_or(&[][..], |it| it.blocks()[0]);
            !body.iter().any(|user| user.written() != Some(it) && user.read().any(|own| own == it))
        });
        let stores = Vec::from_iter(unread.map(Statement::Store));
        self.block.extend(stores);
    }

    fn add_loop(&mut self, fill: impl FnOnce(&mut Self)) {
        let trips = match self.random.chance(85) {
            true => Operand::Constant(self.random.pick(&[0, 1, 1, 2, 3, 3, 4, 4, 5, 6, 8])),
            false => Operand::Register(self.value(Class::Word, 0)),
        };
        let counter = self.fresh(Class::Word);
        let counting =
            self.random.pick(&[Counting::Up, Counting::Down, Counting::Down, Counting::DownAfter]);
        let body = self.within(|it| {
            let is_used = it.random.chance(30);
            it.scope.extend(is_used.then_some(counter));
            fill(it);
        });
        self.block.push(Statement::Loop { counter, trips, counting, body });
    }
}
