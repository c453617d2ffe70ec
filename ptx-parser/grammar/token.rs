/// The kind of a token. Its text is found through its offsets.
///
/// Variants without a pattern are told apart from `Word`, `Dotted` and `Directive` by the token stream, which
/// keeps the automaton small.
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\x0C\x1A]+")]
#[logos(subpattern word = r"[a-zA-Z][a-zA-Z0-9_$]*|[_$%][a-zA-Z0-9_$]+")]
#[logos(subpattern part = r"\.[a-zA-Z0-9_][a-zA-Z0-9_$]*(::[a-zA-Z0-9_]+(:[0-9]+)?)*")]
pub(crate) enum Token {
    /// Also a `#line` marker that a preprocessor left.
    #[token("//", super::lexer::rest_of_line)]
    #[regex(r"#[ \t]*(line[ \t]+)?[0-9]", super::lexer::rest_of_line)]
    #[token("/*", super::lexer::rest_of_block_comment)]
    Comment,

    #[regex("(?&word)")]
    Word,
    /// A mnemonic with modifiers, or a name with a selector.
    #[regex("(?&word)(?&part)+")]
    Dotted,
    #[regex("(?&part)", priority = 1)]
    Directive,
    #[regex("(0[xX][0-9a-fA-F]+|0[bB][01]+|[0-9]+)U?")]
    Integer,
    #[regex("0[fF][0-9a-fA-F]{8}")]
    Single,
    #[regex("0[dD][0-9a-fA-F]{16}")]
    #[regex(r"([0-9]+\.[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+")]
    Double,
    #[regex(r#""[^"\n]*""#)]
    String,

    #[token(";")]
    Semicolon,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token("@")]
    At,
    #[token("_")]
    Underscore,
    #[token("=")]
    Assign,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("+")]
    Plus,
    #[token("-")]
    Minus,
    #[token("!")]
    Bang,
    #[token("~")]
    Tilde,
    #[token("|")]
    Bar,
    #[token("<")]
    Less,
    #[token(">")]
    Greater,
    #[token("?")]
    Question,
    /// A binary operator that has no other use.
    #[regex(r"[*/%&^]|<<|>>|<=|>=|==|!=|&&|\|\|")]
    Operator,

    Call,
    Version,
    Target,
    AddressSize,
    Linkage,
    Space,
    Type,
    /// A type inside a `.section`.
    DataType,
    Vector,
    Align,
    Attribute,
    Ptr,
    Function,
    FunctionDirective,
    Pragma,
    Alias,
    File,
    Loc,
    IntermediateLoc,
    Section,
    BranchTargets,
    CallTargets,
    CallPrototype,
    IntermediateSection,
    /// From `.source_begin` to `.source_end`.
    RawSource,
    /// Text that is no token.
    Invalid,
}
