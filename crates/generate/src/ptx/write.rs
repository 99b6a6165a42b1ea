//! Writes kernels as PTX.

use std::fmt::{self, Arguments, Display, Write};

use crate::{
    kernel::{Class, Counting, Kernel, LANES, Operand, Register, Statement},
    module::{Body, ENTRY, Layout, UNIFORMS},
    operation::{Level, Op},
};

/// That of CUDA 10.0, which has Turing.
const OLDEST_VERSION: u32 = 63;

pub(crate) fn level(kernels: &[&Kernel]) -> Level {
    let mut level = Level { architecture: 0, version: OLDEST_VERSION };
    for kernel in kernels {
        level.architecture = level.architecture.max(kernel.floor);
        for statement in kernel.statements() {
            if let Statement::Compute { op, .. } = statement {
                level.architecture = level.architecture.max(op.row.needs.architecture);
                level.version = level.version.max(op.row.needs.version);
            }
        }
    }
    level
}

pub(crate) fn module(Level { architecture, version }: Level, bodies: &[Body]) -> String {
    let uniforms = String::from_iter((0..UNIFORMS.len()).map(|it| format!(", .param .u32 u{it}")));
    format!(
        ".version {}.{}\n.target sm_{architecture}\n.address_size 64\n\n\
         .visible .entry {ENTRY}(.param .u64 in, .param .u64 out{uniforms})\n{{\n{}}}\n",
        version / 10,
        version % 10,
        statements(bodies),
    )
}

/// All that stands within the entry.
pub(crate) fn statements(bodies: &[Body]) -> String {
    let mut text = ".reg .b64 %in, %out;\n.reg .b32 %thread, %block, %cell;\n".to_owned();
    text += "mov.u32 %thread, %tid.x;\n";
    for name in ["in", "out"] {
        text += &format!("ld.param.u64 %{name}, [{name}];\ncvta.to.global.u64 %{name}, %{name};\n");
        text += &format!("mad.wide.u32 %{name}, %thread, 8, %{name};\n");
    }
    if bodies.iter().any(|it| it.code.contains("%cell")) {
        let bytes = 8 * LANES;
        text += &format!(".shared .align {bytes} .b8 cells[{bytes}];\n");
        text += "mov.u32 %cell, cells;\nmad.lo.u32 %cell, %thread, 8, %cell;\n";
    }
    let are_several = bodies.len() > 1;
    if are_several {
        let labels = Vec::from_iter((0..bodies.len()).map(|it| format!("K{it}"))).join(", ");
        text += &format!("kernels: .branchtargets {labels};\n");
        text += "mov.u32 %block, %ctaid.x;\nbrx.idx.uni %block, kernels;\n";
    }
    for (number, Body { declarations, code, .. }) in bodies.iter().enumerate() {
        text.extend(are_several.then(|| format!("K{number}:\n")));
        text.extend(["{\n", declarations, code, "}\nret;\n"]);
    }
    text
}

/// `number` sets its labels apart from those of the module's other kernels.
pub(crate) fn body(kernel: &Kernel, number: usize, layout: &mut Layout) -> Body {
    let mut writer = Writer {
        layout,
        number,
        body: Body::default(),
        registers: [0; 8],
        labels: 0,
        guard: String::new(),
    };
    for Register(class, number) in kernel.statements().iter().filter_map(|it| it.written()) {
        let count = &mut writer.registers[class as usize];
        *count = (*count).max(u32::from(number) + 1);
    }
    writer.block(&kernel.body, 0);
    for (class, count) in Class::ALL.into_iter().zip(writer.registers).filter(|it| it.1 > 0) {
        let (kind, letter) = (type_of(class), class.letter());
        let _ = writeln!(writer.body.declarations, ".reg .{kind} %{letter}<{count}>;");
    }
    writer.body
}

fn type_of(class: Class) -> &'static str {
    ["pred", "b16", "b32", "b64", "b16", "b32", "f32", "f64"][class as usize]
}

/// A register, or a constant of a class.
#[derive(Clone, Copy)]
enum Shown {
    Register(Class, u32),
    Constant(Class, u64),
}

impl From<Register> for Shown {
    fn from(Register(class, number): Register) -> Self {
        Self::Register(class, number.into())
    }
}

impl Shown {
    fn of(operand: Operand, class: Class) -> Self {
        match operand {
            Operand::Register(register) => register.into(),
            Operand::Constant(bits) => Self::Constant(class, bits),
        }
    }
}

impl Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Register(class, number) => write!(f, "%{}{number}", class.letter()),
            Self::Constant(Class::Single, bits) => write!(f, "0f{bits:08X}"),
            Self::Constant(Class::Double, bits) => write!(f, "0d{bits:016X}"),
            Self::Constant(_, bits @ ..100) => write!(f, "{bits}"),
            Self::Constant(_, bits) => write!(f, "{bits:#x}"),
        }
    }
}

struct Writer<'a> {
    layout: &'a mut Layout,
    number: usize,
    body: Body,
    /// How many there are of each class, with those to spare so far.
    registers: [u32; 8],
    labels: u32,
    /// Such as `@!%p1 `, which each instruction then gets.
    guard: String,
}

impl Writer<'_> {
    fn spare(&mut self, class: Class) -> Shown {
        self.registers[class as usize] += 1;
        Shown::Register(class, self.registers[class as usize] - 1)
    }

    fn line(&mut self, instruction: Arguments) {
        let _ = writeln!(self.body.code, "{}{instruction};", self.guard);
        self.body.statements += 1;
    }

    fn new_label(&mut self) -> u32 {
        self.labels += 1;
        self.labels
    }

    fn label(&mut self, label: u32) {
        let _ = writeln!(self.body.code, "L{}_{label}:", self.number);
    }

    fn jump(&mut self, condition: Option<(Shown, bool)>, label: u32) {
        let (guard, number) = (condition.map(guard).unwrap_or_default(), self.number);
        self.line(format_args!("{guard}bra L{number}_{label}"));
    }

    /// `exit` is the label after the innermost loop.
    fn block(&mut self, block: &[Statement], exit: u32) {
        for statement in block {
            match statement {
                Statement::Compute { op, to, from } => self.compute(*op, *to, from),
                Statement::Load { to, values } => {
                    let offset = 8 * self.layout.load(values);
                    self.load(*to, offset);
                }
                Statement::Store(from) => self.store(*from),
                Statement::Break(condition) => self.jump(Some(((*condition).into(), true)), exit),
                Statement::If { condition, when, is_guard, then, otherwise } => {
                    let can_guard = |it: &Statement| {
                        matches!(
                            it,
                            Statement::Compute { .. }
                                | Statement::Load { .. }
                                | Statement::Store(_)
                        ) && it.written() != Some(*condition)
                    };
                    let is_guard = *is_guard && then.iter().chain(otherwise).all(can_guard);
                    self.branch(((*condition).into(), *when), is_guard, [then, otherwise], exit);
                }
                Statement::Loop { counter, trips, counting, body } => {
                    self.repeat((*counter).into(), *trips, *counting, body);
                }
            }
        }
    }

    fn compute(&mut self, op: Op, to: Register, from: &[Operand]) {
        let mut spares = Vec::<(char, Shown)>::new();
        for instruction in op.text.split("; ") {
            let (mut text, mut letters) = (String::with_capacity(48), instruction.chars());
            while let Some(letter) = letters.next() {
                let name = if matches!(letter, '$' | '#') { letters.next() } else { None };
                let shown = match name {
                    None => {
                        text.push(letter);
                        continue;
                    }
                    Some('0') => to.into(),
                    Some(digit @ '1'..='4') => {
                        let place = digit as usize - '1' as usize;
                        Shown::of(from[place], op.from[place].class)
                    }
                    Some(name) => {
                        spares.iter().find(|it| it.0 == name).map(|it| it.1).unwrap_or_else(|| {
                            let spare =
                                self.spare(if name == 'w' { Class::Long } else { Class::Word });
                            spares.push((name, spare));
                            spare
                        })
                    }
                };
                let _ = write!(text, "{shown}");
            }
            self.line(format_args!("{text}"));
        }
    }

    fn load(&mut self, to: Register, offset: usize) {
        let (kind, shown) = (type_of(to.0), Shown::from(to));
        self.body.transfers += 1;
        if to.0 != Class::Flag {
            return self.line(format_args!("ld.global.{kind} {shown}, [%in+{offset}]"));
        }
        let word = self.spare(Class::Word);
        self.line(format_args!("ld.global.b32 {word}, [%in+{offset}]"));
        self.line(format_args!("setp.ne.u32 {shown}, {word}, 0"));
    }

    fn store(&mut self, from: Register) {
        let (mut kind, mut shown) = (type_of(from.0), Shown::from(from));
        if from.0 == Class::Flag {
            let word = self.spare(Class::Word);
            self.line(format_args!("selp.b32 {word}, 1, 0, {shown}"));
            (kind, shown) = ("b32", word);
        }
        let offset = 8 * self.layout.store();
        self.body.transfers += 1;
        self.line(format_args!("st.global.{kind} [%out+{offset}], {shown}"));
    }

    fn branch(
        &mut self,
        (condition, when): (Shown, bool),
        is_guard: bool,
        [then, otherwise]: [&[Statement]; 2],
        exit: u32,
    ) {
        if is_guard {
            for (block, when) in [(then, when), (otherwise, !when)] {
                self.guard = guard((condition, when));
                self.block(block, exit);
            }
            return self.guard.clear();
        }
        let mut end = self.new_label();
        self.jump(Some((condition, !when)), end);
        self.block(then, exit);
        if !otherwise.is_empty() {
            let start = std::mem::replace(&mut end, self.new_label());
            self.jump(None, end);
            self.label(start);
            self.block(otherwise, exit);
        }
        self.label(end);
    }

    fn repeat(&mut self, counter: Shown, trips: Operand, counting: Counting, body: &[Statement]) {
        let (top, end, done) = (self.new_label(), self.new_label(), self.spare(Class::Flag));
        let mut bound = Shown::of(trips, Class::Word);
        if let Shown::Register(..) = bound {
            let masked = self.spare(Class::Word);
            self.line(format_args!("and.b32 {masked}, {bound}, 3"));
            bound = masked;
        }
        let zero = Shown::Constant(Class::Word, 0);
        let (first, last) = if counting == Counting::Up { (zero, bound) } else { (bound, zero) };
        self.line(format_args!("mov.b32 {counter}, {first}"));
        self.label(top);
        if counting != Counting::DownAfter {
            self.line(format_args!("setp.eq.u32 {done}, {counter}, {last}"));
            self.jump(Some((done, true)), end);
        }
        if counting == Counting::Down {
            self.line(format_args!("sub.s32 {counter}, {counter}, 1"));
        }
        self.block(body, end);
        match counting {
            Counting::Up => self.line(format_args!("add.s32 {counter}, {counter}, 1")),
            Counting::Down => {}
            Counting::DownAfter => {
                self.line(format_args!("sub.s32 {counter}, {counter}, 1"));
                self.line(format_args!("setp.le.s32 {done}, {counter}, 0"));
            }
        }
        self.jump((counting == Counting::DownAfter).then_some((done, false)), top);
        self.label(end);
    }
}

fn guard((condition, when): (Shown, bool)) -> String {
    format!("@{}{condition} ", if when { "" } else { "!" })
}
