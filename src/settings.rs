//! The `GGML_WGPU_*` environment variables.

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tier {
    /// Every feature and limit that the adapter has.
    #[default]
    Best,
    /// WebGPU's default limits and no optional feature.
    Baseline,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    pub allow_software: bool,
    pub tier: Tier,
    pub profile: bool,
}

const TIERS: &[(&str, Tier)] = &[("best", Tier::Best), ("baseline", Tier::Baseline)];
const SWITCH: &[(&str, bool)] = &[
    ("1", true),
    ("on", true),
    ("true", true),
    ("yes", true),
    ("0", false),
    ("off", false),
    ("false", false),
    ("no", false),
];

impl Settings {
    pub fn from_environment() -> Result<Self> {
        Self::parse(|variable| std::env::var_os(variable).map(|value| value.to_string_lossy().into_owned()))
    }

    pub fn parse(lookup: impl Fn(&str) -> Option<String>) -> Result<Self> {
        Ok(Self {
            allow_software: choice(&lookup, "GGML_WGPU_ALLOW_SOFTWARE", SWITCH)?,
            tier: choice(&lookup, "GGML_WGPU_TIER", TIERS)?,
            profile: choice(&lookup, "GGML_WGPU_PROFILE", SWITCH)?,
        })
    }
}

fn choice<T: Copy + Default>(
    lookup: impl Fn(&str) -> Option<String>,
    variable: &'static str,
    choices: &[(&str, T)],
) -> Result<T> {
    let value = lookup(variable).unwrap_or_default();
    if value.trim().is_empty() {
        return Ok(T::default());
    }
    match choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(value.trim())) {
        Some(&(_, chosen)) => Ok(chosen),
        None => {
            let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
            Err(Error::Setting { variable, value, choices: names.join(", ") })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(variable: &str, value: &str) -> Result<Settings> {
        Settings::parse(|name| (name == variable).then(|| value.to_owned()))
    }

    #[test]
    fn case_and_spaces_do_not_matter() {
        assert_eq!(with("GGML_WGPU_TIER", " BaseLine ").unwrap().tier, Tier::Baseline);
        assert!(with("GGML_WGPU_PROFILE", "On").unwrap().profile);
        assert_eq!(with("GGML_WGPU_ALLOW_SOFTWARE", " ").unwrap(), Settings::default());
    }

    #[test]
    fn a_wrong_value_is_named_with_the_right_ones() {
        let message = with("GGML_WGPU_TIER", "fast").unwrap_err().to_string();
        assert_eq!(message, "GGML_WGPU_TIER is 'fast', but must be one of: best, baseline");
    }
}
