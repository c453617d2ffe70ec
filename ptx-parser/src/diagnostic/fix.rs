//! Applying the repairs that diagnostics carry.

use super::Diagnostic;
use crate::source::Source;

/// The text of `source` after the [fixes](super::Fix) among `diagnostics`, and how many of them it has.
///
/// Of fixes that overlap, only the first is applied. Checking the result again gives the others.
///
/// ```
/// use ptx_parser::diagnostic::apply_fixes;
/// use ptx_parser::{Code, Diagnostic, Source};
///
/// static TYPO: Code = Code::new("typo", "A word is misspelt.");
/// let source = Source::new("a.ptx", "rte;");
/// let fix = |range, text| Diagnostic::warning(&TYPO, "").with_fix(source.place(range), text);
/// assert_eq!(apply_fixes(&source, &[fix(1..3, "et"), fix(2..4, "")]), ("ret;".to_owned(), 1));
/// ```
pub fn apply_fixes(source: &Source, diagnostics: &[Diagnostic]) -> (String, usize) {
    let fixes = diagnostics.iter().filter_map(|diagnostic| diagnostic.fix.as_ref());
    let mut fixes: Vec<_> = fixes.filter(|fix| fix.place.source() == source).collect();
    fixes.sort_by_key(|fix| fix.place.range().start);
    let (mut text, mut copied, mut applied) = (String::new(), 0, 0);
    for fix in fixes {
        let range = fix.place.range();
        if range.start >= copied {
            text.extend([&source.text()[copied..range.start], &fix.replacement]);
            (copied, applied) = (range.end, applied + 1);
        }
    }
    text.push_str(&source.text()[copied..]);
    (text, applied)
}
