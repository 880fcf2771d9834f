//! What a description says that its skill is not for.

use std::borrow::Cow;
use std::ops::Range;

/// These start such a clause.
#[rustfmt::skip]
const NOT_FOR: &[&str] = &[
    "do not use", "don't use", "don’t use", "never use", "do not trigger",
    "don't trigger", "don’t trigger", "never trigger", "does not trigger",
    "should not trigger", "do not activate", "do not invoke", "do not load",
    "should not be used", "must not be used", "not to be used", "does not apply",
    "does not cover", "does not handle", "doesn't cover", "doesn't handle",
    "not for", "not when", "not intended for", "not meant for", "not suitable for",
    "not used for", "skip for", "skip when", "skip if", "skip this skill", "skip:",
    "不适用", "不用于", "不适合", "不要用", "不要使用", "请勿", "勿用于", "不触发", "不要触发", "不应触发", "不负责",
    "不处理", "不包括", "不支持", "反例",
];
/// These turn it round again.
#[rustfmt::skip]
const BUT_FOR: &[&str] = &[
    " unless ", " except ", " but ", ", only ", "; only ", ", use for ", "; use for ", ", use when ",
    "; use when ", ", use it ", "; use it ", "; use this ", "除非", "，适用", "；适用", "，用于", "；用于",
    "，仅", "；仅", "，只", "；只",
];
/// No such clause is longer, and each of a text's clauses is read this far.
const MAX_CLAUSE_BYTES: usize = 500;

/// A description, divided into what its skill is for and what it is not for.
pub(crate) fn divide(description: &str) -> (Cow<'_, str>, String) {
    let lower = description.to_ascii_lowercase();
    let (mut wanted, mut excluded, mut done) = (String::new(), String::new(), 0);
    for start in clause_starts(&lower) {
        if start >= done
            && let Some(clause) = excluded_at(&lower, start)
        {
            wanted.extend([&description[done..start], ". "]);
            excluded.extend([&description[clause.clone()], ". "]);
            done = clause.end;
        }
    }
    if done == 0 {
        (description.into(), excluded)
    } else {
        ((wanted + &description[done..]).into(), excluded)
    }
}

/// Only there is "don't use" an order, which it is not in "even if they don't use the word".
fn clause_starts(text: &str) -> impl Iterator<Item = usize> {
    // One pass, since this reads every description of a catalog.
    let ends = text.char_indices().filter_map(|(at, character)| {
        let end = at + character.len_utf8();
        let is_end = match character {
            '.' | ',' | ';' | ':' | '!' | '?' | '(' | '\n' | '—' | '–' | '，' | '。' | '；'
            | '：' | '！' | '？' | '（' | '但' => true,
            ' ' => [" - ", " but ", " and "].iter().any(|word| text[..end].ends_with(word)),
            '能' => text[..end].ends_with("本技能"),
            _ => false,
        };
        is_end.then_some(end)
    });
    [0].into_iter()
        .chain(ends)
        .map(|end| text.len() - text[end..].trim_start_matches([' ', '*']).len())
}

/// The words that the clause at `start` excludes, if it does.
fn excluded_at(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = &text[start..text.floor_char_boundary(start + MAX_CLAUSE_BYTES)];
    let is_word = |marker: &&&str| {
        let after = rest.strip_prefix(**marker);
        after.is_some_and(|after| !marker.is_ascii() || !after.starts_with(char::is_alphanumeric))
    };
    // Nearly all are ruled out by their first byte, which is quicker than comparing them.
    let marker =
        NOT_FOR.iter().filter(|marker| marker.bytes().next() == rest.bytes().next()).find(is_word);
    if marker.is_none() && !rest.starts_with("for ") {
        return None;
    }
    let is_aside = text[..start].trim_end().ends_with(['(', '（']);
    let sentence = &rest[..end_of(rest, if is_aside { "!?\n。！？)）" } else { "!?\n。！？" })];
    let Some(marker) = marker else {
        // "For forms, see pdf-forms" sends the reader to another skill.
        let is_referral = sentence.ends_with(" instead") || sentence.ends_with(" skill");
        let (_, other) = sentence
            .split_once(", see ")
            .or_else(|| sentence.split_once(", use ").filter(|_| is_referral))?;
        let other = other.trim_start_matches("the ").trim_end_matches(" instead");
        let other = other.trim_end_matches(" skill");
        let is_name = !other.contains([' ', '.', '/']) && other != "this";
        return is_name.then(|| start..start + sentence.len());
    };
    Some(start + marker.len()..start + first_of(sentence, BUT_FOR).max(marker.len()))
}

/// Where one of `marks` is, or a full stop that is not part of a file's name or of "e.g.".
pub(crate) fn end_of(text: &str, marks: &str) -> usize {
    let is_end = |&(at, character): &(usize, char)| match character {
        '.' => {
            text[at + 1..].chars().next().is_none_or(char::is_whitespace)
                && !["e.g", "i.e"].iter().any(|short| text[..at].ends_with(short))
        }
        _ => marks.contains(character),
    };
    text.char_indices().find(is_end).map_or(text.len(), |(at, _)| at)
}

pub(crate) fn first_of(text: &str, words: &[&str]) -> usize {
    words.iter().filter_map(|word| text.find(word)).min().unwrap_or(text.len())
}
