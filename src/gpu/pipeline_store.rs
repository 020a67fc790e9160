//! Keeps the driver's compiled kernels on disk. The file is disposable: whatever goes wrong with it costs only time.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;

use super::platform::{Instant, block_on};

/// A file that has grown beyond this is started afresh, since a driver never drops a kernel from it.
const MOST_BYTES: usize = 64 << 20;
/// Saving waits until compiling has taken this many times as long as the last save.
const COMPILING_PER_SAVE: u32 = 10;

#[derive(Default)]
struct Progress {
    saved_checksum: u32,
    last_save: Duration,
    compiling_since: Duration,
}

pub struct PipelineStore {
    pub cache: wgpu::PipelineCache,
    path: PathBuf,
    progress: Mutex<Progress>,
}

/// The file holds the data's CRC-32, then the data. Drivers crash on damaged data.
fn load(path: &Path) -> Option<Vec<u8>> {
    let file = std::fs::read(path).ok()?;
    let (checksum, data) = file.split_first_chunk()?;
    let is_whole = crc32fast::hash(data) == u32::from_le_bytes(*checksum);
    if !is_whole {
        log::info!("rebuilding the damaged cache {}", path.display());
    }
    (is_whole && data.len() <= MOST_BYTES).then(|| data.to_vec())
}

/// Another process sees either the old file or the new one.
fn replace(path: &Path, checksum: u32, data: &[u8]) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&checksum.to_le_bytes())?;
    file.write_all(data)?;
    Ok(file.persist(path).map(drop)?)
}

impl PipelineStore {
    /// `None` for an API that keeps such a cache itself.
    pub fn open(device: &wgpu::Device, adapter: &wgpu::AdapterInfo, folder: &Path) -> Option<Self> {
        let name = wgpu::util::pipeline_cache_key(adapter)?;
        let path = device.features().contains(wgpu::Features::PIPELINE_CACHE).then(|| folder.join(name))?;
        let data = load(&path);
        let create = |data: Option<&[u8]>| {
            // Despite the fallback, wgpu takes another card's data for an error.
            let scope = device.push_error_scope(wgpu::ErrorFilter::Validation);
            let descriptor = wgpu::PipelineCacheDescriptor { label: None, data, fallback: true };
            // SAFETY: the checksum shows that the data is what `save` got from wgpu, which checks whose it is.
            let cache = unsafe { device.create_pipeline_cache(&descriptor) };
            block_on(scope.pop()).is_none().then_some(cache)
        };
        let cache = create(data.as_deref()).or_else(|| create(None))?;
        let saved_checksum = crc32fast::hash(&data.unwrap_or_default());
        Some(Self { cache, path, progress: Mutex::new(Progress { saved_checksum, ..Progress::default() }) })
    }

    /// Saves as it goes, because hosts such as servers are killed rather than shut down.
    pub fn compiled_for(&self, time: Duration) {
        let mut progress = self.progress.lock();
        progress.compiling_since += time;
        if progress.compiling_since >= COMPILING_PER_SAVE * progress.last_save {
            drop(progress);
            self.save();
        }
    }

    pub fn save(&self) {
        let (mut progress, start) = (self.progress.lock(), Instant::now());
        if std::mem::take(&mut progress.compiling_since).is_zero() {
            return;
        }
        let data = self.cache.get_data().unwrap_or_default();
        let checksum = crc32fast::hash(&data);
        if std::mem::replace(&mut progress.saved_checksum, checksum) != checksum
            && let Err(error) = replace(&self.path, checksum, &data)
        {
            log::debug!("cannot save compiled kernels to {}: {error}", self.path.display());
        }
        progress.last_save = start.elapsed();
    }
}
