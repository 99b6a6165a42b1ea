//! Writes kernels as CUDA C++ that needs no header.

use crate::{
    kernel::{Class, Counting, Kernel, Operand, Register, Statement},
    module::{Body, ENTRY, Layout, UNIFORMS},
};

pub(crate) fn module(bodies: &[Body]) -> String {
    let uniforms = String::from_iter((0..UNIFORMS.len()).map(|it| format!(", unsigned u{it}")));
    format!(
        "extern \"C\" __global__ void {ENTRY}(const unsigned long long* in, \
         unsigned long long* out{uniforms})\n{{\n{}}}\n",
        statements(bodies)
    )
}

/// All that stands within the function.
pub(crate) fn statements(bodies: &[Body]) -> String {
    let mut text = "in += threadIdx.x;\nout += threadIdx.x;\n".to_owned();
    if let [Body { declarations, code, .. }] = bodies {
        return text + declarations + code;
    }
    text += "switch (blockIdx.x) {\n";
    for (number, Body { declarations, code, .. }) in bodies.iter().enumerate() {
        text += &format!("case {number}: {{\n{declarations}{code}return;\n}}\n");
    }
    text + "}\n"
}

pub(crate) fn body(kernel: &Kernel, layout: &mut Layout) -> Body {
    let mut writer = Writer { layout, body: Body::default(), depth: 0 };
    let mut declared = Vec::new();
    for register in kernel.statements().iter().filter_map(|it| it.written()) {
        if !declared.contains(&register) {
            declared.push(register);
            writer.body.declarations += &format!("{} {};\n", type_of(register.0), name(register));
        }
    }
    writer.block(&kernel.body);
    writer.body
}

fn type_of(class: Class) -> &'static str {
    match class {
        Class::Flag => "bool",
        Class::Short => "unsigned short",
        Class::Long => "unsigned long long",
        _ => "unsigned",
    }
}

/// With an underscore, so that none is a name that CUDA has, such as `h2`.
fn name(Register(class, number): Register) -> String {
    format!("{}_{number}", class.letter())
}

fn show(operand: Operand, class: Class) -> String {
    let digits = |bits: u64| if bits < 100 { bits.to_string() } else { format!("{bits:#x}") };
    match (operand, class) {
        (Operand::Register(register), _) => name(register),
        (Operand::Constant(bits), Class::Short) => format!("(unsigned short){}", digits(bits)),
        (Operand::Constant(bits), Class::Long) => digits(bits) + "ull",
        (Operand::Constant(bits), _) => digits(bits) + "u",
    }
}

struct Writer<'a> {
    layout: &'a mut Layout,
    body: Body,
    depth: usize,
}

impl Writer<'_> {
    fn line(&mut self, text: &str) {
        self.body.code.extend([&"  ".repeat(self.depth), text, "\n"]);
    }

    fn within(&mut self, block: &[Statement]) {
        self.depth += 1;
        self.block(block);
        self.depth -= 1;
    }

    fn block(&mut self, block: &[Statement]) {
        for statement in block {
            self.body.statements += 1;
            match statement {
                Statement::Compute { op, to, from } => {
                    let mut value = op.text.clone();
                    for ((place, &operand), source) in (1..).zip(from).zip(&op.from) {
                        value = value.replace(&format!("${place}"), &show(operand, source.class));
                    }
                    self.line(&format!("{} = {value};", name(*to)));
                }
                Statement::Load { to, values } => {
                    let place = self.layout.load(values);
                    self.body.transfers += 1;
                    self.line(&format!("{} = in[{place}];", name(*to)));
                }
                Statement::Store(from) => {
                    let place = self.layout.store();
                    self.body.transfers += 1;
                    self.line(&format!("out[{place}] = {};", name(*from)));
                }
                Statement::Break(flag) => self.line(&format!("if ({}) break;", name(*flag))),
                Statement::If { condition, when, then, otherwise, .. } => {
                    self.line(&format!(
                        "if ({}{}) {{",
                        if *when { "" } else { "!" },
                        name(*condition)
                    ));
                    self.within(then);
                    if !otherwise.is_empty() {
                        self.line("} else {");
                        self.within(otherwise);
                    }
                    self.line("}");
                }
                Statement::Loop { counter, trips, counting, body } => {
                    self.repeat(&name(*counter), *trips, *counting, body);
                }
            }
        }
    }

    fn repeat(&mut self, counter: &str, trips: Operand, counting: Counting, body: &[Statement]) {
        let mask = if trips.register().is_some() { " & 3" } else { "" };
        let trips = show(trips, Class::Word) + mask;
        let (opening, closing) = match counting {
            Counting::Up => {
                let start = format!("unsigned trips = {trips}, i = {counter} = 0");
                (format!("for ({start}; i != trips; {counter} = ++i) {{"), "}".to_owned())
            }
            Counting::Down => (
                format!("for ({counter} = {trips}; {counter} != 0;) {{ --{counter};"),
                "}".to_owned(),
            ),
            Counting::DownAfter => {
                (format!("{counter} = {trips}; do {{"), format!("}} while ((int)--{counter} > 0);"))
            }
        };
        self.line(&opening);
        self.within(body);
        self.line(&closing);
    }
}
