//! Numbers as people type them. JSON has no `.5`, `5.`, `+5`, `007` or `48,210`.

/// The same number as JSON writes it. No digit after the point is lost.
pub fn read(typed: &str) -> Option<String> {
    let typed = typed.trim().replace('−', "-");
    let (sign, unsigned) = match typed.strip_prefix('-') {
        Some(rest) => ("-", rest),
        None => ("", typed.strip_prefix('+').unwrap_or(&typed)),
    };
    let exponent_at = unsigned.find(['e', 'E']).unwrap_or(unsigned.len());
    let (decimal, exponent) = unsigned.split_at(exponent_at);
    let (whole, fraction) = decimal.split_once('.').unwrap_or((decimal, ""));
    let whole = without_commas(whole)?;

    let digits = format!("{whole}{fraction}");
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let whole = match whole.trim_start_matches('0') {
        "" => "0",
        significant => significant,
    };
    let point = if fraction.is_empty() { "" } else { "." };
    Some(format!("{sign}{whole}{point}{fraction}{exponent}"))
}

/// Much of the world reads `1,500` as one and a half.
pub fn may_have_decimal_comma(typed: &str) -> bool {
    typed.matches(',').count() == 1 && !typed.contains('.')
}

/// Commas are taken only where the page would draw them.
fn without_commas(whole: &str) -> Option<String> {
    let bare = whole.replace(',', "");
    let is_grouped = crate::text::grouped(&bare) == whole && !bare.starts_with('0');
    (bare == whole || is_grouped).then_some(bare)
}
