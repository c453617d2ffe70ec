//! What the inliner is asked to do, and what it reports.

use std::fmt;
use std::str::FromStr;

use crate::demangle::demangled;

/// Which calls to inline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Inline {
    /// None: the modules are only merged.
    None,
    /// Calls from one input to another. Calls inside an input stay as its compiler left them.
    #[default]
    CrossModule,
    /// Calls inside one input too.
    All,
}

impl Inline {
    const ALL: [Self; 3] = [Self::None, Self::CrossModule, Self::All];

    fn keyword(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::CrossModule => "cross-module",
            Self::All => "all",
        }
    }
}

impl fmt::Display for Inline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.keyword())
    }
}

impl FromStr for Inline {
    type Err = ParseInlineError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|mode| mode.keyword() == text).ok_or(ParseInlineError(()))
    }
}

/// The text names no [`Inline`] mode.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseInlineError(());

impl fmt::Display for ParseInlineError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("expected `none`, `cross-module` or `all`")
    }
}

impl std::error::Error for ParseInlineError {}

/// What became of the calls from one function to another. `Display` gives a line of a report.
///
/// ```
/// use ptx_link::{Input, Linker, Outcome, Reason};
///
/// let header = ".version 8.0 .target sm_80 .address_size 64";
/// let library = Input::from_text("lib.ptx", format!("{header} .visible .func f() {{ call f; }}"));
/// let main = Input::from_text("main.ptx", format!("{header} .extern .func f(); .entry k() {{ call f; }}"));
///
/// let decisions = Linker::new().link(&[main, library])?.decisions;
/// assert_eq!(decisions[0].outcome, Outcome::Kept(Reason::Recursive));
/// assert_eq!(decisions[0].to_string(), "k -> f (1x): not inlined: the callee is recursive");
/// # Ok::<(), ptx_link::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decision {
    /// The function that holds the calls.
    pub caller: String,
    /// The function called; `None` for an indirect call whose target is not known.
    pub callee: Option<String>,
    /// How many calls had this outcome.
    pub calls: usize,
    /// What was done, or why not.
    pub outcome: Outcome,
}

/// What became of a call. `Display` gives a phrase for people.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// The callee's body took its place.
    Inlined,
    /// It was indirect with only this possible target, whose body took its place.
    Resolved,
    /// It is indirect. The callee's body runs if the pointer is this function, and the call otherwise.
    Guarded,
    /// It stays a call.
    Kept(Reason),
}

impl Outcome {
    /// A stable word for programs, such as `inlined` or `recursive`.
    pub fn code(self) -> &'static str {
        match self {
            Self::Inlined => "inlined",
            Self::Resolved => "resolved",
            Self::Guarded => "guarded",
            Self::Kept(reason) => reason.describe().0,
        }
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let readable = |name: &str| demangled(name).unwrap_or_else(|| name.to_owned());
        let callee = self.callee.as_deref().map_or("(indirect)".to_owned(), readable);
        write!(f, "{} -> {callee} ({}x): {}", readable(&self.caller), self.calls, self.outcome)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Inlined => f.write_str("inlined"),
            Self::Resolved => f.write_str("inlined as the only target of an indirect call"),
            Self::Guarded => f.write_str("inlined behind a test of the function pointer"),
            Self::Kept(reason) => write!(f, "not inlined: {}", reason.describe().1),
        }
    }
}

macro_rules! reasons {
    ($($variant:ident = $code:literal, $text:literal;)+) => {
        /// Why a call stays a call.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Reason {
            $(#[doc = concat!("`", $code, "`: ", $text, ".")] $variant,)+
        }

        impl Reason {
            fn describe(self) -> (&'static str, &'static str) {
                match self {
                    $(Self::$variant => ($code, $text),)+
                }
            }
        }
    };
}

reasons! {
    SameModule = "same-module", "both are in one module, whose compiler left the call";
    Excluded = "excluded", "the callee is excluded by name";
    Debug = "debug-build", "this is a debug build";
    Undefined = "undefined", "the callee has no body in this link";
    MachineCode = "machine-code", "one of the two is linked as machine code";
    Options = "options", "the two are compiled with different options";
    Resources = "resources", "the caller could need more registers or stack than after nvlink";
    Replaceable = "replaceable", "one of the two is weak, and another copy may replace it";
    Indirect = "indirect", "the target is not known";
    Recursive = "recursive", "the callee is recursive";
    Divergence = "divergence", "threads may run the caller apart in or around a recursion, where ptxas is not reliable";
    NoReturn = "no-return", "the callee never returns";
    DynamicStack = "alloca", "the callee allocates stack at run time";
    StackGrowth = "stack-growth", "the callee's local arrays would add to a stack that recursion or alloca needs";
    UnknownInstruction = "unknown-instruction", "the callee has an instruction that ptxkit does not know";
    Directive = "directive", "a pragma or declaration applies to one of the two functions as a whole";
    Parameters = "parameters", "a parameter is passed or used in a way that has no proven replacement";
    Rounding = "rounding", "there is no telling which multiplications ptxas fuses in one of the two functions";
    TooLarge = "too-large", "the copies of the callee would be too large";
    CallerFull = "caller-full", "the caller has reached its size limit";
    LinkFull = "link-full", "the program has reached its growth limit";
}
