//! What a `.cu` file defines for other files to use, read from its preprocessed text.
//!
//! This is no parser of C++. It serves messages only, and what it cannot make out it leaves out.

use std::collections::HashMap;

use super::line_markers;
use crate::source_lines::is_in_toolkit;

/// Words of a declaration whose name no other file can link to, or that declares no function or variable.
const NOT_EXTERNAL: &str =
    "static inline __inline __inline__ constexpr consteval typedef using static_assert";

/// A function or device variable with external linkage, outside the toolkit's and the system's headers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Definition {
    /// Its name, without namespaces or template arguments.
    pub name: String,
    /// The file that defines it, or uses the macro that does.
    pub file: String,
    /// The line of its name, counted from 1.
    pub line: usize,
    /// Whether it is a function for the host alone.
    pub is_host_function: bool,
}

impl Definition {
    /// Those in a preprocessor's output.
    pub fn all_in(preprocessed: &str) -> Vec<Self> {
        find(preprocessed)
    }

    /// One line.
    pub(super) fn encode(&self) -> String {
        format!("{} {} {} {}\n", self.is_host_function, self.line, self.name, self.file)
    }

    pub(super) fn decode(line: &str) -> Option<Self> {
        let mut fields = line.splitn(4, ' ');
        let (is_host_function, line) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        Some(Self {
            name: fields.next()?.into(),
            file: fields.next()?.into(),
            line,
            is_host_function,
        })
    }
}

#[derive(Clone, Copy)]
struct Token<'t> {
    text: &'t str,
    file: &'t str,
    line: usize,
}

fn find(preprocessed: &str) -> Vec<Definition> {
    let (mut found, mut head) = (Vec::new(), Vec::<Token<'_>>::new());
    // For each namespace or `extern "C"` block that is open, whether it hides its names.
    let mut scopes = Vec::new();
    let (mut braces, mut parentheses) = (0_usize, 0_usize);
    for token in own_tokens(preprocessed) {
        match token.text {
            "{" if braces > 0 => braces += 1,
            "}" if braces > 0 => braces -= 1,
            _ if braces > 0 => {}
            "{" | ";" | "}" if parentheses == 0 => {
                let (words, is_device) = without_attributes(&std::mem::take(&mut head));
                let texts = Vec::from_iter(words.iter().map(|it| it.text));
                match (token.text, &texts[..]) {
                    ("}", _) => drop(scopes.pop()),
                    ("{", ["namespace"]) => scopes.push(true),
                    ("{", ["namespace", ..] | ["inline", "namespace", ..]) => scopes.push(false),
                    ("{", ["extern", "\"C\"" | "\"C++\""]) => scopes.push(false),
                    (end, _) => {
                        braces = usize::from(end == "{");
                        let name = defined_name(&texts, end == "{", is_device);
                        found.extend(name.filter(|_| !scopes.contains(&true)).map(|at| {
                            let Token { text, file, line } = words[at];
                            let (name, file) = (text.to_owned(), line_markers::unescaped(file));
                            Definition { name, file, line, is_host_function: !is_device }
                        }));
                    }
                }
            }
            text => {
                parentheses =
                    (parentheses + usize::from(text == "(")).saturating_sub((text == ")").into());
                head.push(token);
            }
        }
    }
    found
}

/// Also whether the attributes put the thing on the device.
fn without_attributes<'t>(head: &[Token<'t>]) -> (Vec<Token<'t>>, bool) {
    let (mut words, mut is_device, mut depth) = (Vec::new(), false, None::<usize>);
    for token in head {
        depth = match (depth, token.text) {
            (None, "__attribute__" | "__declspec" | "alignas") => Some(0),
            (None, _) => {
                words.push(*token);
                None
            }
            (Some(depth), "(") => Some(depth + 1),
            (Some(0 | 1), ")") => None,
            (Some(depth), ")") => Some(depth - 1),
            (depth, word) => {
                let space = word.trim_matches('_');
                is_device |= ["device", "global", "constant", "managed", "tile", "tile_global"]
                    .contains(&space);
                depth
            }
        };
    }
    (words, is_device)
}

/// Where the name stands, if `head` starts the definition of a function or of a device variable.
fn defined_name(mut head: &[&str], has_body: bool, is_device: bool) -> Option<usize> {
    let length = head.len();
    while let ["[", "[", ..] = head {
        head = &head[head.windows(2).position(|it| it == ["]", "]"])? + 2..];
    }
    let end = head.iter().position(|it| ["(", "=", "["].contains(it)).unwrap_or(head.len());
    let is_private =
        head[..end].iter().any(|word| NOT_EXTERNAL.split_whitespace().any(|it| it == *word));
    let is_definition = match (head, head.get(end) == Some(&"(")) {
        (["template", "<", ">", ..], true) => has_body,
        (["template", "<", ..], _) => false,
        // An explicit instantiation.
        (["template", ..], is_function) => is_function,
        // The parenthesis may be in the name of a base class.
        (["struct" | "class", ..], true) => has_body && !head[..end].contains(&":"),
        (_, true) => has_body,
        (_, false) => is_device && head.first() != Some(&"extern"),
    };
    if is_private || !is_definition {
        return None;
    }
    let mut angles = 0;
    let name = head[..end].iter().rposition(|word| {
        angles += i32::from(*word == ">") - i32::from(*word == "<");
        angles == 0 && word.starts_with(|it: char| it.is_alphabetic() || it == '_')
    })?;
    Some(length - head.len() + name)
}

/// The tokens of the user's own files.
fn own_tokens(text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut own_files) = (Vec::new(), HashMap::new());
    let (mut file, mut line, mut is_own) = ("", 0, true);
    for mut rest in text.lines() {
        if rest.starts_with('#') {
            line += 1;
            if let Some((number, name, flags)) = line_markers::parse(rest) {
                // The flag 3 marks a system header, and also the text of its macros inside other files.
                let is_new_own = || !flags.contains('3') && !is_in_toolkit(name);
                (file, line) = (name, number);
                is_own = *own_files.entry(name).or_insert_with(is_new_own);
            }
            continue;
        }
        while is_own && let Some(first) = rest.chars().next() {
            let (text, after) = rest.split_at(token_length(rest, first));
            tokens.extend((!first.is_whitespace()).then_some(Token { text, file, line }));
            rest = after;
        }
        line += 1;
    }
    tokens
}

fn token_length(text: &str, first: char) -> usize {
    let is_word = |it: char| it.is_alphanumeric() || it == '_' || it == '$';
    let mut is_escaped = false;
    let end = match first {
        '"' | '\'' => {
            let closes = |it| {
                let closes = it == first && !is_escaped;
                is_escaped = it == '\\' && !is_escaped;
                closes
            };
            text[1..].find(closes).map(|at| at + 2)
        }
        '0'..='9' => text.find(|it| !is_word(it) && it != '\''),
        _ if is_word(first) => text.find(|it| !is_word(it)),
        _ if first.is_whitespace() => text.find(|it: char| !it.is_whitespace()),
        _ => Some(first.len_utf8()),
    };
    end.unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_other_files_can_link_to_is_found() {
        let text = r#"# 1 "k.cu"
# 1 "/usr/include/x.h" 1 3 4
int of_the_system() { return 0; }
# 2 "k.cu" 2
extern "C" __attribute__((global)) void __attribute__((launch_bounds(128))) kernel(int *p) { if (*p) { p[1'0] = '}'; } }
namespace a::b { extern "C" { void launch(S s = {}) { puts("\"}"); } } }
#pragma once
__attribute__((constant)) float table[2] = {1, 2};
extern __attribute__((device)) int elsewhere; int on_host = f(1); void declared(int);
namespace { void hidden() {} } static void also() {} inline void too() {} auto lambda = [](int) {};
struct alignas(8) S { S() {} void member() {} }; template <class T> void generic(T) {}
template <> std::pair<int, int> generic<V<int>>(V<int>) {}
__attribute__((host)) __attribute__((device)) int both() { return 1; }
template void instance<float>(float); extern template void no<int>(int); [[nodiscard]] struct S made() {}
struct Derived : Base<sizeof(int)> {};
"#;
        let found = find(text).iter().map(Definition::encode).collect::<String>();
        let expected = "false 2 kernel k.cu\ntrue 3 launch k.cu\nfalse 5 table k.cu\n\
                        true 9 generic k.cu\nfalse 10 both k.cu\ntrue 11 instance k.cu\ntrue 11 made k.cu\n";
        assert_eq!(found, expected);
        assert!(expected.lines().map(Definition::decode).eq(find(text).into_iter().map(Some)));
    }
}
