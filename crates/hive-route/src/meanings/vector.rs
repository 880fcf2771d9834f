use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Four times the widest in use.
const MAX_DIMENSIONS: usize = 16_384;

/// An embedding, scaled to a length of 1.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Vector(Arc<[f32]>);

impl Vector {
    /// `None` if there are no values or more than any model gives, or one is not a finite number.
    pub fn new(values: &[f32]) -> Option<Self> {
        let norm = values.iter().map(|it| it * it).sum::<f32>().sqrt();
        let scaled = values.iter().map(|it| it / norm.max(f32::MIN_POSITIVE));
        let has_size = (1..=MAX_DIMENSIONS).contains(&values.len());
        (norm.is_finite() && has_size).then(|| Self(scaled.collect()))
    }

    /// The number of its values.
    pub fn dimensions(&self) -> usize {
        self.0.len()
    }

    /// Whether it says nothing, as those of a model that has failed do.
    pub fn is_zero(&self) -> bool {
        self.0.iter().all(|value| *value == 0.0)
    }

    pub(super) fn cosine(&self, other: &Self) -> f32 {
        // Eight sums at once, since the compiler may not reorder one.
        let ((own, own_rest), (others, others_rest)) =
            (self.0.as_chunks::<8>(), other.0.as_chunks::<8>());
        let lanes = own.iter().zip(others).fold([0.0; 8], |sums, (a, b)| {
            std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane])
        });
        own_rest.iter().zip(others_rest).map(|(a, b)| a * b).chain(lanes).sum()
    }
}
