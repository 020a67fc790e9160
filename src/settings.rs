//! The `GGML_WGPU_*` environment variables.

use std::path::PathBuf;

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tier {
    /// Every feature and limit that the adapter has.
    #[default]
    Best,
    /// WebGPU's default limits and no optional feature.
    Baseline,
}

/// Sizes in bytes that stand in for the adapter's own, where they are lower.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    pub binding: Option<u64>,
    pub buffer: Option<u64>,
    pub memory: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    pub allow_software: bool,
    pub tier: Tier,
    pub profile: bool,
    /// Numbers or parts of names. Empty for every usable adapter.
    pub devices: Vec<String>,
    pub limits: Limits,
    /// The folder for compiled kernels.
    pub cache: Option<PathBuf>,
}

/// Below this, a limit leaves no room for the backend's own buffers.
const LOWEST_LIMIT: u64 = 1 << 20;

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
            // A browser has no environment, and offers a software adapter only if it has no other.
            allow_software: cfg!(target_family = "wasm") || choice(&lookup, "GGML_WGPU_ALLOW_SOFTWARE", SWITCH)?,
            tier: choice(&lookup, "GGML_WGPU_TIER", TIERS)?,
            profile: choice(&lookup, "GGML_WGPU_PROFILE", SWITCH)?,
            devices: entries(&lookup("GGML_WGPU_DEVICES").unwrap_or_default()).map(str::to_owned).collect(),
            limits: limits(lookup("GGML_WGPU_LIMITS").unwrap_or_default())?,
            cache: cache_folder(lookup("GGML_WGPU_CACHE").unwrap_or_default().trim()),
        })
    }
}

fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ';']).map(str::trim).filter(|entry| !entry.is_empty())
}

fn find<T: Copy>(choices: &[(&str, T)], value: &str) -> Option<T> {
    choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(value.trim())).map(|&(_, chosen)| chosen)
}

fn limits(value: String) -> Result<Limits> {
    let mut limits = Limits::default();
    let parsed = entries(&value).try_for_each(|entry| {
        let (name, size) = entry.split_once('=')?;
        let size = parse_size::Config::new().with_binary().parse_size(size.trim()).ok();
        *match name.trim().to_lowercase().as_str() {
            "binding" => &mut limits.binding,
            "buffer" => &mut limits.buffer,
            "memory" => &mut limits.memory,
            _ => return None,
        } = Some(size.filter(|&size| size >= LOWEST_LIMIT)?);
        Some(())
    });
    let expected = "a list like binding=128M,buffer=256M,memory=4G, with sizes of 1M or more".to_owned();
    parsed.map(|()| limits).ok_or(Error::Setting { variable: "GGML_WGPU_LIMITS", value, expected })
}

fn cache_folder(value: &str) -> Option<PathBuf> {
    match find(SWITCH, value).or(value.is_empty().then_some(true)) {
        Some(true) => dirs::cache_dir().map(|folder| folder.join("ggml-wgpu").join("pipelines")),
        Some(false) => None,
        None => Some(value.into()),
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
    find(choices, &value).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
        Error::Setting { variable, value, expected: format!("one of: {}", names.join(", ")) }
    })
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
        assert!(!with("GGML_WGPU_ALLOW_SOFTWARE", " ").unwrap().allow_software);
        assert_eq!(with("GGML_WGPU_DEVICES", " 1 ; RTX 4090,").unwrap().devices, ["1", "RTX 4090"]);
        assert_eq!(with("GGML_WGPU_CACHE", " Off").unwrap().cache, None);
        assert_eq!(with("GGML_WGPU_CACHE", "/My Kernels ").unwrap().cache, Some("/My Kernels".into()));
        assert_eq!(
            with("GGML_WGPU_LIMITS", "Binding = 128 MiB, buffer=256mb,MEMORY=1.5g").unwrap().limits,
            Limits { binding: Some(128 << 20), buffer: Some(256 << 20), memory: Some(3 << 29) }
        );
    }

    #[test]
    fn a_wrong_value_is_named_with_the_right_ones() {
        let message = with("GGML_WGPU_TIER", "fast").unwrap_err().to_string();
        assert_eq!(message, "GGML_WGPU_TIER is 'fast', but must be one of: best, baseline");
        for value in ["128M", "binding=128", "binding=big", "threads=64M"] {
            let message = with("GGML_WGPU_LIMITS", value).unwrap_err().to_string();
            assert!(message.starts_with(&format!("GGML_WGPU_LIMITS is '{value}', but must be a list like")));
        }
    }
}
