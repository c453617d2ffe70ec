//! Numbers with one element for each thread. They are interned and their operations memoised, because the
//! kernels of a module compute the same few functions of the thread index over and over.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::operator::Operator;
use super::thread_set::{ThreadSet, WARP};
use crate::limits::SIMULATED_VECTORS;
use crate::lint::analysis::Relation;

/// An interned vector, whose first element is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct VectorId(u16);

impl VectorId {
    pub(super) const ZERO: Self = Self(0);
}

/// An interned [`ThreadSet`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct SetId(u32);

impl SetId {
    pub(super) const NONE: Self = Self(0);
    pub(super) const ALL: Self = Self(1);
}

/// A number for each thread: a vector plus a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Numbers {
    pub(super) vector: VectorId,
    pub(super) offset: i64,
}

impl Numbers {
    pub(super) const fn uniform(offset: i64) -> Self {
        Self { vector: VectorId::ZERO, offset }
    }

    pub(super) fn is_uniform(self) -> bool {
        self.vector == VectorId::ZERO
    }
}

/// How `shfl` finds the lane to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

impl Shuffle {
    /// The lane that `lane` reads, unless it is out of range.
    fn source(self, lane: i64, operand: i64, control: i64) -> Option<i64> {
        let (operand, segment) = (operand & 31, control >> 8 & 31);
        let limit = lane & segment | control & 31 & !segment;
        let source = match self {
            Self::Up => return Some(lane - operand).filter(|&source| source >= limit),
            Self::Down => lane + operand,
            Self::Butterfly => lane ^ operand,
            Self::Index => lane & segment | operand & !segment,
        };
        (source <= limit).then_some(source)
    }
}

/// A way to compute a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Recipe {
    /// Without offsets, one result serves every copy of an unrolled loop.
    Sum(VectorId, VectorId),
    Multiple(VectorId, i64),
    Apply(Operator, [Numbers; 4]),
    /// The first in the threads of the set, and the second in the others.
    Blend(SetId, [Numbers; 2]),
    /// `thread / divisor % modulus`
    Index {
        divisor: usize,
        modulus: usize,
    },
    /// What `shfl` reads, given its value, lane and control operands.
    Shuffle(Shuffle, [Numbers; 3]),
    /// Whether the lane that `shfl` reads is in range, given its lane and control operands.
    InRange(Shuffle, [Numbers; 2]),
}

struct Vector {
    elements: Rc<[i64]>,
    range: (i64, i64),
    /// The threads whose element is 0.
    zeros: ThreadSet,
}

/// The vectors and sets for blocks of one size.
pub(super) struct Vectors {
    threads: usize,
    vectors: Vec<Vector>,
    vector_ids: FxHashMap<Rc<[i64]>, VectorId>,
    results: FxHashMap<Recipe, Numbers>,
    sets: Vec<ThreadSet>,
    set_ids: FxHashMap<ThreadSet, SetId>,
    tests: FxHashMap<(Numbers, Relation), SetId>,
}

impl Vectors {
    pub(super) fn new(threads: usize) -> Self {
        let mut this = Self {
            threads,
            vectors: Vec::new(),
            vector_ids: FxHashMap::default(),
            results: FxHashMap::default(),
            sets: Vec::new(),
            set_ids: FxHashMap::default(),
            tests: FxHashMap::default(),
        };
        this.intern(vec![0; threads]);
        this.set_id(ThreadSet::EMPTY);
        this.set_id((0..threads).collect());
        this
    }

    /// How many vectors have been computed, which is most of the time and memory taken.
    pub(super) fn computed(&self) -> usize {
        self.results.len() + self.tests.len()
    }

    #[inline]
    pub(super) fn set(&self, id: SetId) -> &ThreadSet {
        &self.sets[id.0 as usize]
    }

    pub(super) fn set_id(&mut self, set: ThreadSet) -> SetId {
        *self.set_ids.entry(set).or_insert_with(|| {
            self.sets.push(set);
            SetId(self.sets.len() as u32 - 1)
        })
    }

    #[inline]
    pub(super) fn element(&self, numbers: Numbers, thread: usize) -> i64 {
        self.vector(numbers).elements[thread].wrapping_add(numbers.offset)
    }

    /// The least and the greatest element.
    #[inline]
    pub(super) fn range(&self, numbers: Numbers) -> (i64, i64) {
        let (low, high) = self.vector(numbers).range;
        let ends = low.checked_add(numbers.offset).zip(high.checked_add(numbers.offset));
        ends.unwrap_or((i64::MIN, i64::MAX))
    }

    /// The threads in which a predicate holds.
    pub(super) fn true_in(&self, predicate: Numbers) -> ThreadSet {
        let like_the_first = self.vector(predicate).zeros;
        if predicate.offset == 0 { *self.set(SetId::ALL) - like_the_first } else { like_the_first }
    }

    /// The threads whose number is equal to zero, or else less than it.
    pub(super) fn compared_with_zero(&mut self, numbers: Numbers, relation: Relation) -> ThreadSet {
        if let Some(&known) = self.tests.get(&(numbers, relation)) {
            return *self.set(known);
        }
        let (elements, offset) = (&self.vector(numbers).elements, numbers.offset);
        let set = match relation {
            Relation::Equal => ThreadSet::of_elements(elements, |it| it.wrapping_add(offset) == 0),
            _ => ThreadSet::of_elements(elements, |it| it.wrapping_add(offset) < 0),
        };
        let id = self.set_id(set);
        self.tests.insert((numbers, relation), id);
        set
    }

    /// `None` once there are too many vectors.
    pub(super) fn compute(&mut self, recipe: Recipe) -> Option<Numbers> {
        if let Some(&known) = self.results.get(&recipe) {
            return Some(known);
        }
        let result = self.intern(self.elements(recipe))?;
        self.results.insert(recipe, result);
        Some(result)
    }

    #[inline(never)]
    fn elements(&self, recipe: Recipe) -> Vec<i64> {
        let threads = 0..self.threads;
        let source = |mode: Shuffle, [lane, control]: [Numbers; 2], thread: usize| {
            let (lane, control) = (self.element(lane, thread), self.element(control, thread));
            let source = mode.source((thread % WARP) as i64, lane, control)?;
            Some(thread / WARP * WARP + source as usize).filter(|&it| it < self.threads)
        };
        match recipe {
            Recipe::Sum(a, b) => {
                let [a, b] = [a, b].map(|it| self.vectors[usize::from(it.0)].elements.iter());
                a.zip(b).map(|(a, b)| a.wrapping_add(*b)).collect()
            }
            Recipe::Multiple(vector, factor) => {
                let elements = self.vectors[usize::from(vector.0)].elements.iter();
                elements.map(|it| it.wrapping_mul(factor)).collect()
            }
            Recipe::Apply(operator, inputs) => {
                let inputs = inputs.map(|it| (&*self.vector(it).elements, it.offset));
                let of = |thread: usize| inputs.map(|(it, offset)| it[thread].wrapping_add(offset));
                threads.map(|thread| operator.apply(of(thread))).collect()
            }
            Recipe::Blend(set, inputs) => {
                let input = |thread| inputs[usize::from(!self.set(set).contains(thread))];
                threads.map(|thread| self.element(input(thread), thread)).collect()
            }
            Recipe::Index { divisor, modulus } => {
                threads.map(|thread| (thread / divisor % modulus) as i64).collect()
            }
            Recipe::Shuffle(mode, [value, lane, control]) => {
                let read = |thread| source(mode, [lane, control], thread).unwrap_or(thread);
                threads.map(|thread| self.element(value, read(thread))).collect()
            }
            Recipe::InRange(mode, operands) => {
                threads.map(|thread| -i64::from(source(mode, operands, thread).is_some())).collect()
            }
        }
    }

    #[inline]
    fn vector(&self, numbers: Numbers) -> &Vector {
        &self.vectors[usize::from(numbers.vector.0)]
    }

    fn intern(&mut self, mut elements: Vec<i64>) -> Option<Numbers> {
        let offset = elements[0];
        elements.iter_mut().for_each(|element| *element = element.wrapping_sub(offset));
        if let Some(&vector) = self.vector_ids.get(&*elements) {
            return Some(Numbers { vector, offset });
        }
        let count = self.vectors.len();
        let vector = (count < SIMULATED_VECTORS).then_some(VectorId(count as u16))?;
        let range = elements.iter().fold((0, 0), |(low, high), &it| (it.min(low), it.max(high)));
        let zeros = ThreadSet::of_elements(&elements, |it| it == 0);
        let elements: Rc<[i64]> = elements.into();
        self.vector_ids.insert(elements.clone(), vector);
        self.vectors.push(Vector { elements, range, zeros });
        Some(Numbers { vector, offset })
    }
}
