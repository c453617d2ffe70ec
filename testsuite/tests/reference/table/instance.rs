//! One instruction, and the module in which it is tried.

use std::fmt::{self, Write};

use super::platform::Platform;
use crate::verdicts::first_error;

/// What an instance may name besides its registers, each with its declaration.
const SYMBOLS: [(&str, &str); 4] = [
    ("shared_data", ".shared .align 128 .b8 shared_data[256];"),
    ("local_data", ".local .align 128 .b8 local_data[256];"),
    ("param_data", ".param .align 16 .b8 param_data[64];"),
    ("branches", "branches: .branchtargets finish;"),
];

/// The same for what has to be declared outside kernels. It takes one line.
const GLOBALS: &str = ".global .align 128 .b8 global_data[256]; \
    .const .align 128 .b8 const_data[256]; .global .texref texture; .global .surfref surface; \
    .func callee() { ret; }";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Instance {
    /// The parts of the mnemonic between its dots.
    pub(super) words: Vec<String>,
    pub(super) operands: Vec<Vec<Token>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Token {
    /// A register of this type that is used nowhere else.
    Register(&'static str),
    Text(String),
}

impl Token {
    pub(super) fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }
}

impl Instance {
    /// The line of a [`module`](Self::module) on which its first instance stands.
    pub(super) const FIRST_LINE: usize = 5;

    /// A module with one kernel, on one line, for each instance.
    pub(super) fn module(platform: Platform, instances: &[&Self]) -> String {
        let Platform { version, target } = platform;
        let mut text =
            format!(".version {version}\n.target {target}\n.address_size 64\n{GLOBALS}\n");
        for (number, instance) in instances.iter().enumerate() {
            let directives = instance.directives();
            let (declarations, statement) = (instance.declarations(), instance.statement());
            let _ = writeln!(
                text,
                ".entry k{number}(.param .align 16 .b8 argument[64]) {directives} \
                 {{ {declarations} {statement}; finish: ret; }}"
            );
        }
        text
    }

    /// The first error that our validator finds in it.
    pub(super) fn our_error(&self, platform: Platform) -> Option<String> {
        first_error(Self::module(platform, &[self]))
    }

    fn directives(&self) -> &'static str {
        let uses_it = |it: &Token| matches!(it, Token::Text(it) if it.starts_with("%perctamemory"));
        if self.tokens().any(uses_it) { ".minperctamemory 16" } else { "" }
    }

    fn tokens(&self) -> impl Iterator<Item = &Token> {
        self.operands.iter().flatten()
    }

    fn declarations(&self) -> String {
        let declare = |(number, token): (usize, &Token)| match token {
            Token::Register(ty) => format!(".reg .{ty} %r{number};"),
            Token::Text(text) => {
                SYMBOLS.iter().find(|symbol| symbol.0 == text).map_or("", |it| it.1).to_owned()
            }
        };
        let mut declarations: Vec<_> = self.tokens().enumerate().map(declare).collect();
        declarations.sort_unstable();
        declarations.dedup();
        declarations.concat()
    }

    fn statement(&self) -> String {
        self.written(|number, _| format!("%r{number}"))
    }

    /// The text, given that of each register from its token's number and its type.
    fn written(&self, register: impl Fn(usize, &str) -> String) -> String {
        let mut numbers = 0..;
        let mut operand = |tokens: &Vec<Token>| -> String {
            let tokens = tokens.iter().zip(&mut numbers);
            tokens
                .map(|(token, number)| match token {
                    Token::Register(ty) => register(number, ty),
                    Token::Text(text) => text.clone(),
                })
                .collect()
        };
        let operands: Vec<_> = self.operands.iter().map(&mut operand).collect();
        format!("{} {}", self.words.join("."), operands.join(", "))
    }
}

/// Shows types in place of registers.
impl fmt::Display for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written(|_, ty| ty.to_owned()))
    }
}
