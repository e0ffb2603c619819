//! Finding where a string ends.

use memchr::memchr2;

/// The end of the string that opens at `start`, if it is within `bytes`.
///
/// Some writers do not escape quotes, so one ends the string only where JSON could go on.
#[inline]
pub fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    loop {
        at += quote_or_backslash(bytes.get(at..)?)? + 1;
        if bytes[at - 1] == b'\\' {
            at += 1;
            continue;
        }
        match bytes[at..].trim_ascii_start() {
            [b':' | b'}' | b']', ..] => return Some(at),
            [b',', after @ ..] if !is_prose(after.trim_ascii_start())? => return Some(at),
            [] => return None,
            _ => {}
        }
    }
}

/// Whether a word comes next that is no JSON value; `None` if too little is at hand to tell.
#[inline]
fn is_prose(bytes: &[u8]) -> Option<bool> {
    if !bytes.first()?.is_ascii_alphabetic() {
        return Some(false);
    }
    let word = &bytes[..bytes.iter().position(|byte| !byte.is_ascii_alphabetic())?];
    let values = ["true", "false", "null", "nan", "inf", "infinity"];
    Some(!values.iter().any(|value| word.eq_ignore_ascii_case(value.as_bytes())))
}

#[inline(always)]
pub const fn each_byte(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

/// A word whose lowest set bit lies in the first such byte; 0 if there is none.
#[inline(always)]
fn mark_first(byte: u8, word: u64) -> u64 {
    let word = word ^ each_byte(byte);
    word.wrapping_sub(each_byte(1)) & !word & each_byte(0x80)
}

/// Most strings are keys, which end in the first few words, before `memchr` would have begun.
#[inline(always)]
pub fn quote_or_backslash(bytes: &[u8]) -> Option<usize> {
    for (at, word) in bytes.as_chunks().0.iter().take(3).enumerate() {
        let word = u64::from_le_bytes(*word);
        if let found @ 1.. = mark_first(b'"', word) | mark_first(b'\\', word) {
            return Some(8 * at + found.trailing_zeros() as usize / 8);
        }
    }
    memchr2(b'"', b'\\', bytes)
}
