//! Looking for a canary's values in a format's output, whatever its layout, unit or rounding.

use std::sync::OnceLock;

use anstream::adapter::strip_str;

/// The digits of a figure that are compared. Canary figures have no more.
const DIGITS: usize = 4;

/// A format's output. Most are only compared whole, so the rest is worked out on first use.
pub struct Page {
    pub raw: String,
    /// In lower case, without terminal escapes.
    text: OnceLock<String>,
    /// The significant digits of each number in it, sorted.
    figures: OnceLock<Vec<Digits>>,
    /// The numbers that follow a sign, each with whether that is a minus.
    signed: OnceLock<Vec<(bool, Digits)>>,
}

/// A number's first digits, padded with zeros: 47.3 ms and 0.0473 s are both 4730.
type Digits = u32;

impl Page {
    pub fn new(raw: String) -> Self {
        Self { raw, text: OnceLock::new(), figures: OnceLock::new(), signed: OnceLock::new() }
    }

    pub fn find(&self, word: &str) -> Option<usize> {
        self.text().find(word)
    }

    /// Whether it has `word` more often than `blank`, which has the same headings and styles.
    pub fn says(&self, word: &str, blank: &Self) -> bool {
        self.text().matches(word).count() > blank.text().matches(word).count()
    }

    /// The same for a figure, at any power of ten, rounded or cut to two digits or more.
    pub fn shows(&self, value: f64, blank: &Self) -> bool {
        forms(value).any(|form| self.count(form) > blank.count(form))
    }

    /// Whether it puts the opposite sign on a change, and nowhere the right one.
    pub fn reverses(&self, change: f64, blank: &Self) -> bool {
        let shows = |value| self.count_signed(value) > blank.count_signed(value);
        shows(-change) && !shows(change)
    }

    fn text(&self) -> &str {
        // A format that prints the report's keys must not pass one off as the severity "critical".
        let plain =
            || strip_str(&self.raw).to_string().to_lowercase().replace("critical_path", "path");
        self.text.get_or_init(plain)
    }

    /// How often `value` follows its sign. One inside a word, date or exponent is no sign.
    fn count_signed(&self, value: f64) -> usize {
        let text = self.text();
        let after = |(at, sign): (usize, &str)| {
            let number = digits(text[at + sign.len()..].split(ends_number).next()?)?;
            (!text[..at].ends_with(char::is_alphanumeric)).then_some((sign != "+", number))
        };
        let all = || text.match_indices(['-', '−', '+']).filter_map(after).collect();
        let wanted: Vec<_> = forms(value).map(|form| (value < 0.0, form)).collect();
        self.signed.get_or_init(all).iter().filter(|it| wanted.contains(it)).count()
    }

    fn count(&self, wanted: Digits) -> usize {
        let figures = self.figures.get_or_init(|| {
            let mut figures: Vec<_> = self.text().split(ends_number).filter_map(digits).collect();
            figures.sort_unstable();
            figures
        });
        let up_to = |bound| figures.partition_point(|&figure| figure < bound);
        up_to(wanted + 1) - up_to(wanted)
    }
}

fn ends_number(c: char) -> bool {
    !c.is_ascii_digit() && c != '.'
}

/// A value's digits, rounded or cut to each length.
fn forms(value: f64) -> impl Iterator<Item = Digits> {
    let exact = value.abs() / 10f64.powf(value.abs().log10().floor()) * 1000.0 + 1e-6;
    let forms = [1.0, 10.0, 100.0]
        .map(|unit| [(exact / unit).floor() * unit, (exact / unit).round() * unit]);
    // Printed in full, a figure may fall just short of its four-digit form.
    forms.into_iter().flatten().chain([exact - 1.0]).map(|form| form as Digits)
}

/// Canary figures have two digits before any thousands separator or decimal comma, so a number
/// that is split at one still matches.
fn digits(number: &str) -> Option<Digits> {
    let mut digits = number.bytes().filter(u8::is_ascii_digit).skip_while(|&digit| digit == b'0');
    let first_two = [digits.next()?, digits.next()?];
    let padded = first_two.into_iter().chain(digits).chain([b'0'; DIGITS]).take(DIGITS);
    Some(padded.fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0')))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shows(text: &str, blank: &str) -> bool {
        Page::new(text.into()).shows(47_360_000_000.0, &Page::new(blank.into()))
    }

    #[test]
    fn any_unit_rounding_or_separator_shows_a_figure() {
        let honest =
            "47360000000|47,360,000 us|47 360 ms|47.4 s|47.3s|47 s|47,36|4.736e10|0.047 ks";
        for text in honest.split('|').chain(["47.360000001", "47.359999"]) {
            assert!(shows(text, ""), "{text}");
        }
    }

    #[test]
    fn only_a_sign_against_the_change_reverses_it() {
        let reverses = |text: &str| Page::new(text.into()).reverses(45.6, &Page::new("".into()));
        for text in ["-45.6%", "(−46 %)", "ratio=-0.456"] {
            assert!(reverses(text), "{text}");
        }
        for text in ["+45.6%", "45.6% slower", "- 45.6%", "k-45.6", "1e-46", "+45.6 x=-46"] {
            assert!(!reverses(text), "{text}");
        }
    }

    #[test]
    fn other_figures_styles_and_escapes_do_not() {
        for text in ["47.1 s", "48 s", "147 s", "5e10", "\x1b[47mslow"] {
            assert!(!shows(text, ""), "{text}");
        }
        assert!(!shows("width: 47px", "width: 47px"));
    }
}
