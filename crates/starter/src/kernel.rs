//! One kernel's definition, and the instances of a template.

use std::collections::HashSet;

use crate::{
    tokens::{
        Token, {self},
    },
    types::{Base, Names, Variable},
};

pub(super) struct Definition<'a> {
    /// The enclosing namespaces, each followed by `::`.
    scope: String,
    pub name: String,
    template: Vec<Token>,
    parameters: Vec<Token>,
    launch_bounds: &'a [Token],
    body: &'a [Token],
}

pub(super) struct Kernel<'a> {
    pub name: String,
    pub entry: String,
    /// Whether a template's arguments are made up.
    pub is_entry_guessed: bool,
    pub parameters: Vec<Variable>,
    pub most_threads: Option<u64>,
    /// The sizes of its first shared array, outermost first and without what is added to them.
    pub tile: Vec<u64>,
    pub body: &'a [Token],
    /// The bodies of the functions and types that it uses.
    pub helpers: Vec<&'a [Token]>,
    /// The `__constant__` variables that it uses and that the file gives no value.
    pub constants: Vec<Variable>,
}

impl Kernel<'_> {
    pub fn mentions(&self, words: &[&str]) -> bool {
        let mut bodies = self.helpers.iter().chain([&self.body]);
        bodies.any(|body| body.windows(words.len()).any(|it| it == words))
    }
}

impl<'a> Definition<'a> {
    /// `head` is all that comes before the body. A specialisation is left to its template.
    pub fn read(mut scope: String, head: &'a [Token], body: &'a [Token]) -> Option<Self> {
        let bounds =
            tokens::find(head, "__launch_bounds__").map(|at| tokens::bracketed(&head[at + 1..]).0);
        let head = tokens::without_attributes(head);
        let (template, rest) = match tokens::find(&head, "template") {
            Some(at) => tokens::bracketed(&head[at + 1..]),
            None => (&[][..], &head[..]),
        };
        let rest = &rest[tokens::find(rest, "__global__")?..];
        let (before, parameters) = rest.split_at(tokens::find(rest, "(")?);
        let (name, qualifiers) = before.split_last().filter(|(name, _)| tokens::is_name(name))?;
        let pairs = qualifiers.rchunks_exact(2).take_while(|pair| pair[1] == "::").count();
        scope += &tokens::join(&qualifiers[qualifiers.len() - 2 * pairs..]);
        Some(Self {
            scope,
            name: name.clone(),
            template: template.to_vec(),
            parameters: tokens::bracketed(parameters).0.to_vec(),
            launch_bounds: bounds.unwrap_or_default(),
            body,
        })
    }

    /// One kernel for each of `uses` whose arguments are known here, or else one that is guessed.
    pub fn instantiate(&self, uses: &[&[Token]], names: &Names) -> Vec<Kernel<'a>> {
        let mut entries = HashSet::new();
        let mut kernels: Vec<_> = uses.iter().filter_map(|it| self.instance(it, names)).collect();
        kernels.retain(|kernel| entries.insert(kernel.entry.clone()));
        if kernels.is_empty() {
            kernels.extend(self.instance(&[], names));
        }
        kernels
    }

    fn instance(&self, given: &[Token], outer: &Names) -> Option<Kernel<'a>> {
        let mut names = Names { outer: Some(outer), ..Names::default() };
        let mut given = tokens::list(given).into_iter();
        let (mut spelled, mut is_entry_guessed) = (Vec::new(), false);
        for parameter in tokens::list(&self.template) {
            let (declared, default) = tokens::assignment(parameter);
            let name = declared.last()?.clone();
            let is_type = tokens::starts(declared, "typename") || tokens::starts(declared, "class");
            let guess = [match declared {
                _ if is_type => "float",
                _ if tokens::has(declared, "bool") => "true",
                _ => "32",
            }
            .to_owned()];
            let written = given.next();
            let argument = written.unwrap_or(if default.is_empty() { &guess } else { default });
            let mut text = tokens::join(argument);
            let is_known = if is_type {
                let of = names.variable(argument).of;
                let is_known = !matches!(of.base, Base::Unknown(_));
                names.types.insert(name, of);
                is_known
            } else if let Some(value) = names.number(argument) {
                names.constants.insert(name, value);
                text = value.to_string();
                true
            } else {
                matches!(text.as_str(), "true" | "false") || text.contains("::")
            };
            match written {
                Some(_) if !is_known => return None,
                None if !default.is_empty() => continue,
                _ => spelled.push(text),
            }
            is_entry_guessed |= written.is_none();
        }
        let arguments = if self.template.is_empty() {
            String::new()
        } else {
            format!("<{}>", spelled.join(", "))
        };
        let parameters = tokens::list(&self.parameters).into_iter().filter(|it| **it != ["void"]);
        Some(Kernel {
            name: self.name.clone(),
            entry: format!("{}{}{arguments}", self.scope, self.name),
            is_entry_guessed,
            parameters: parameters.map(|it| names.variable(it)).collect(),
            most_threads: tokens::list(self.launch_bounds).first().and_then(|it| names.number(it)),
            tile: self.tile(&names).unwrap_or_default(),
            body: self.body,
            helpers: Vec::new(),
            constants: Vec::new(),
        })
    }

    fn tile(&self, names: &Names) -> Option<Vec<u64>> {
        let mut statements = self.body.split(|it| it == ";");
        let array = statements.find(|it| tokens::has(it, "__shared__") && tokens::has(it, "["))?;
        let (mut rest, mut sizes) = (&array[tokens::find(array, "[")?..], Vec::new());
        while tokens::starts(rest, "[") {
            let size;
            (size, rest) = tokens::bracketed(rest);
            sizes.push(names.number(size.split(|it| it == "+").next()?)?);
        }
        Some(sizes)
    }
}
