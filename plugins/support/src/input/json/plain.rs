//! A quick way through JSON that is plainly written and wholly at hand.

use memchr::{memchr2, memchr3};

use super::strings::{each_byte, quote_or_backslash};

/// A place in such text. Each method gives `None` at anything else, such as an escape, an exponent
/// or the end of the text, and the reader then takes the value through [`Json`](super::Json).
pub struct Plain<'a> {
    rest: &'a [u8],
}

impl<'a> Plain<'a> {
    #[inline]
    pub fn new(text: &'a [u8]) -> Self {
        Self { rest: text }
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// Moves past one mark, such as a comma.
    #[inline(always)]
    pub fn mark(&mut self, mark: u8) -> Option<()> {
        self.rest = self.next().strip_prefix(&[mark])?;
        Some(())
    }

    /// Moves past a comma, this key with its quotes, and the colon.
    #[inline(always)]
    pub fn key<const N: usize>(&mut self, key: &[u8; N]) -> Option<&mut Self> {
        self.mark(b',')?;
        self.rest = self.next().strip_prefix(key)?;
        self.mark(b':')?;
        Some(self)
    }

    #[inline(always)]
    pub fn string(&mut self) -> Option<&'a [u8]> {
        self.mark(b'"')?;
        let (text, rest) = self.rest.split_at(quote_or_backslash(self.rest)?);
        self.rest = rest.strip_prefix(b"\"")?;
        Some(text)
    }

    #[inline(always)]
    pub fn integer(&mut self) -> Option<u64> {
        self.rest = self.next();
        self.digits().map(|(value, _)| value)
    }

    /// A decimal of at most three places, times a thousand.
    #[inline(always)]
    pub fn thousandths(&mut self) -> Option<u64> {
        let whole = self.integer()?.checked_mul(1000)?;
        let Some(fraction) = self.rest.strip_prefix(b".") else { return Some(whole) };
        self.rest = fraction;
        let (fraction, places) = self.digits()?;
        whole.checked_add(fraction.checked_mul(*[1000, 100, 10, 1].get(places)?)?)
    }

    /// Visits the members of an object whose brace is behind. `visit` must take each value.
    #[inline(always)]
    pub fn members(&mut self, mut visit: impl FnMut(&mut Self, &[u8]) -> Option<()>) -> Option<()> {
        loop {
            let key = self.string()?;
            self.mark(b':')?;
            visit(self, key)?;
            if self.mark(b',').is_none() {
                return self.mark(b'}');
            }
        }
    }

    /// Moves past the rest of an object, which may hold others that hold none.
    #[inline]
    pub fn skip_members(&mut self) -> Option<()> {
        let mut is_inside_another = false;
        loop {
            let (passed, rest) = self.rest.split_at(memchr2(b'{', b'}', self.rest)?);
            self.rest = has_whole_strings(passed).then_some(&rest[1..])?;
            match (rest[0], is_inside_another) {
                (b'}', false) => return Some(()),
                (b'{', true) => return None,
                _ => is_inside_another = !is_inside_another,
            }
        }
    }

    /// The same for one that holds no object, and nowhere this letter. That is the quick proof that
    /// it lacks a key with the letter.
    #[inline(always)]
    pub fn skip_members_without(&mut self, letter: u8) -> Option<()> {
        let (members, rest) = self.rest.split_at(memchr3(b'}', b'{', letter, self.rest)?);
        self.rest = rest.strip_prefix(b"}").filter(|_| has_whole_strings(members))?;
        Some(())
    }

    /// A member's value other than an object, as it is written. It is sure only once the next key
    /// or the closing brace has been read.
    #[inline(always)]
    pub fn raw(&mut self) -> Option<&'a [u8]> {
        let start = self.next();
        match start.first()? {
            b'"' => _ = self.string()?,
            b'[' => self.rest = &start[array_length(start)?..],
            _ => {
                let length = start.iter().position(|byte| !IN_WORD[usize::from(*byte)]);
                self.rest = &start[length.filter(|length| *length > 0)?..];
            }
        }
        Some(&start[..start.len() - self.rest.len()])
    }

    #[inline(always)]
    fn next(&self) -> &'a [u8] {
        match self.rest {
            [b'!'..=u8::MAX, ..] => self.rest,
            [b' ', rest @ ..] if rest.first() > Some(&b' ') => rest,
            _ => self.rest.trim_ascii_start(),
        }
    }

    /// The value of up to 19 digits, and how many there are. It takes eight bytes at a time.
    #[inline(always)]
    fn digits(&mut self) -> Option<(u64, usize)> {
        const SCALES: [u64; 9] =
            [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
        let (mut value, mut count) = (0u64, 0);
        loop {
            let word = u64::from_le_bytes(*self.rest.first_chunk()?) ^ each_byte(b'0');
            let over_nine = (word.wrapping_add(each_byte(0x76)) | word) & each_byte(0x80);
            let found = over_nine.trailing_zeros() as usize / 8;
            let digits = word.unbounded_shl(64 - 8 * found as u32);
            let pairs = (digits.wrapping_mul(10) + (digits >> 8)) & 0x00FF_00FF_00FF_00FF;
            let fours = (pairs.wrapping_mul(100) + (pairs >> 16)) & 0x0000_FFFF_0000_FFFF;
            let eight = (fours.wrapping_mul(10_000) + (fours >> 32)) & 0xFFFF_FFFF;
            value = value.wrapping_mul(SCALES[found]).wrapping_add(eight);
            (self.rest, count) = (&self.rest[found..], count + found);
            if found < 8 {
                return (1..=19).contains(&count).then_some((value, count));
            }
        }
    }
}

/// The bytes of a number, or of a word such as `null`.
const IN_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'.' || byte == b'-';
        byte += 1;
    }
    table
};

/// Whether text that begins outside a string surely ends outside one.
#[inline(always)]
fn has_whole_strings(text: &[u8]) -> bool {
    let (is_odd, has_escape) = text.iter().fold((0u8, 0u8), |(is_odd, has_escape), byte| {
        (is_odd ^ u8::from(*byte == b'"'), has_escape | u8::from(*byte == b'\\'))
    });
    is_odd | has_escape == 0
}

/// An array with no object in it ends at the last bracket before the next key's colon, or before
/// the closing brace. A colon in one of its strings may mislead this, but then no key follows.
#[inline]
fn array_length(bytes: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += memchr3(b':', b'}', b'{', &bytes[at..])?;
        match bytes[at..] {
            // As in `c10::Half`.
            [b':', b':', ..] => at += 2,
            [b'{', ..] => return None,
            _ => break,
        }
    }
    let length = bytes[..at].iter().rposition(|byte| *byte == b']')? + 1;
    has_whole_strings(&bytes[..length]).then_some(length)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Plain;

    proptest::proptest! {
        #[test]
        fn numbers_and_strings_of_each_length_are_read_whole(
            digits in "[0-9]{1,21}",
            text in "[ !#-\\[\\]-~é]{0,40}",
        ) {
            let json = format!("{digits}, \"{text}\",        ");
            let mut plain = Plain { rest: json.as_bytes() };
            assert_eq!(plain.integer(), digits.parse().ok().filter(|_| digits.len() < 20));
            plain.mark(b',').unwrap();
            assert_eq!(plain.string(), Some(text.as_bytes()));
        }

        /// serde_json writes the text, so it knows where each value ends.
        #[test]
        fn an_object_is_read_rightly_or_not_at_all(
            texts in proptest::array::uniform3(r#"[a:,\[\]{}"\\]{0,3}|c10::Half"#),
        ) {
            let [a, b, c] = &texts;
            let values = [json!([a, [b], c]), json!([[c, 1]])];
            let json = format!(r#""x": {}, "y" : {}}}, {{}}}}"#, values[0], values[1]);
            let (mut plain, mut read) = (Plain { rest: json.as_bytes() }, Vec::new());
            let outcome = plain.members(|plain, _| plain.raw().map(|raw| read.push(raw.to_vec())));
            let is_usual = texts.iter().all(|text| text == "c10::Half" || text.is_empty());
            assert!(outcome.is_some() || !is_usual);
            if outcome.is_some() {
                assert_eq!(read, values.map(|value| value.to_string().into_bytes()));
            }
            let mut plain = Plain { rest: json.as_bytes() };
            assert!(plain.skip_members().map_or(!is_usual, |()| plain.rest == b", {}}"));
        }
    }
}
