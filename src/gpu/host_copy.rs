//! Copies between staging buffers and the host's memory. One core moves a fraction of what the bus does.

use parking_lot::Mutex;
use wgpu::WriteOnly;

use super::platform::on_threads;

/// An estimate of the copying that repays starting a thread.
const BYTES_PER_THREAD: usize = 1 << 20;
const MOST_THREADS: usize = 16;
/// Threads take this much at a time, so one that starts late holds up no other.
const PIECE_BYTES: usize = 256 << 10;

/// The two have the same length.
pub fn copy_on_host(mut target: WriteOnly<[u8]>, source: &[u8]) {
    let left = Mutex::new(source.chunks(PIECE_BYTES).map(|piece| (target.split_off(..piece.len()), piece)));
    on_threads((source.len() / BYTES_PER_THREAD).min(MOST_THREADS), || {
        for (target, piece) in std::iter::from_fn(|| left.lock().next()) {
            target.expect("the target is as long as the source").copy_from_slice(piece);
        }
    });
}

#[test]
fn every_byte_arrives_whatever_the_length() {
    let mut rng = fastrand::Rng::with_seed(1);
    for length in [0, 1, PIECE_BYTES, 2 * BYTES_PER_THREAD + 1, rng.usize(5 << 20..6 << 20)] {
        let (mut source, mut target) = (vec![0; length], vec![0; length]);
        rng.fill(&mut source);
        copy_on_host(target.as_mut_slice().into(), &source);
        assert!(source == target, "{length} bytes");
    }
}
