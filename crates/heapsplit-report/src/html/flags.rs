//! The `--max-growth` that stands for a number of instructions.

/// The shortest percentage that allows exactly `added` instructions in a program of `size`.
pub(super) fn max_growth(added: u64, size: u64) -> String {
    let percent = 100.0 * added as f64 / size.max(1) as f64;
    let allowed = |text: &str| (text.parse().unwrap_or(0.0) / 100.0 * size as f64) as u64;
    let candidates = (0..12).flat_map(|digits| {
        let unit = 10_f64.powi(-(digits as i32));
        [percent, percent + unit].map(|it| format!("{it:.digits$}"))
    });
    let exact = candidates.into_iter().find(|it| allowed(it) == added);
    format!("--max-growth {}%", exact.unwrap_or(percent.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_short_and_never_rounds_down() {
        assert_eq!(max_growth(0, 1000), "--max-growth 0%");
        assert_eq!(max_growth(50, 1000), "--max-growth 5%");
        assert_eq!(max_growth(1, 3), "--max-growth 34%");
        assert_eq!(max_growth(111, 380_985), "--max-growth 0.0292%");
    }
}
