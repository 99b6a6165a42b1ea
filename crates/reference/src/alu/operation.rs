//! A decoded instruction, and what it tells the machine besides its results.

use std::{array, fmt, sync::Arc};

#[cfg(target_arch = "x86_64")]
use fearless_simd::{Level, Simd};

use super::{LANES, Lanes, MAX_DESTINATIONS, MAX_SOURCES, Type, unknown::Flow};
use crate::vector::{lanes_where, per_lane, widest};

pub(super) type Kernel = Arc<dyn Fn(&[&Lanes], u32, &mut [Lanes]) -> Events + Send + Sync>;
type Selector = Arc<dyn Fn(&Lanes) -> u32 + Send + Sync>;
/// The sources of one lane, with zeros after the last.
pub(super) type Values = [u64; MAX_SOURCES];
type LaneFunction = Box<dyn Fn(Values) -> [u64; MAX_DESTINATIONS] + Send + Sync>;

/// The active lanes in which something noteworthy happened, one bit a lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Events {
    /// Shifted by the width or more, which PTX defines and C++ does not.
    pub wide_shift: u32,
    /// Divided an integer by zero. These lanes are also `unspecified`.
    pub division_by_zero: u32,
    /// Cut a float to an integer type that cannot hold it, which PTX defines and C++ does not.
    pub float_to_integer: u32,
    /// The specification leaves the result for these operands to the machine.
    pub unspecified: u32,
}

impl Events {
    #[inline]
    pub(crate) fn any(self) -> u32 {
        self.wide_shift | self.division_by_zero | self.float_to_integer | self.unspecified
    }

    #[inline]
    pub(super) fn wide_shift(lanes: u32) -> Self {
        Self { wide_shift: lanes, ..Self::default() }
    }

    pub(super) fn division_by_zero(lanes: u32) -> Self {
        Self { division_by_zero: lanes, ..Self::unspecified(lanes) }
    }

    pub(super) fn float_to_integer(lanes: u32) -> Self {
        Self { float_to_integer: lanes, ..Self::default() }
    }

    pub(super) fn unspecified(lanes: u32) -> Self {
        Self { unspecified: lanes, ..Self::default() }
    }
}

/// The part that an instruction can play when `ptxas` contracts a multiply and an add.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fusion {
    Never,
    /// A floating-point `mul` with no rounding modifier.
    Product,
    /// A floating-point `add` or `sub` with no rounding modifier: open if it is given a product.
    Sum,
    /// A move, negation or absolute value, after which a product is still a product.
    Passes,
}

/// A pure function from source registers to destination registers.
#[derive(Clone)]
pub struct Operation {
    pub(super) destinations: Vec<Type>,
    pub(super) sources: Vec<Type>,
    pub(super) kernel: Kernel,
    pub(super) approximate: bool,
    pub(super) nearest: Option<Box<Operation>>,
    pub(super) fusion: Fusion,
    pub(super) reads_carry: bool,
    pub(super) writes_carry: bool,
    pub(super) flow: Flow,
    selector: Option<Selector>,
}

impl Operation {
    /// The destinations as written, with `p|q` and `{a, b}` flattened; then the carry flag, if written.
    #[inline]
    pub fn destinations(&self) -> &[Type] {
        &self.destinations
    }

    /// The sources as written, with `{a, b}` flattened; then the carry flag, if read.
    #[inline]
    pub fn sources(&self) -> &[Type] {
        &self.sources
    }

    /// Whether the last source is the thread's carry flag, which no operand names.
    pub fn reads_carry(&self) -> bool {
        self.reads_carry
    }

    /// Whether the last destination is the thread's carry flag, which no operand names.
    pub fn writes_carry(&self) -> bool {
        self.writes_carry
    }

    /// Whether a GPU may give other bits.
    #[inline]
    pub fn approximate(&self) -> bool {
        self.approximate
    }

    /// The same with the nearest value in place of Hopper's approximation.
    #[inline]
    pub fn nearest(&self) -> &Self {
        self.nearest.as_deref().unwrap_or(self)
    }

    #[inline]
    pub fn fusion(&self) -> Fusion {
        self.fusion
    }

    /// Computes the lanes in `mask`. The other lanes of `results` are left holding anything.
    ///
    /// Bits above a source's type are ignored. Results are zero-extended, except that `cvt` to a
    /// signed type extends the sign, since its register may be wider than its type.
    /// Each slice must be at least as long as [`Self::sources`] or [`Self::destinations`].
    #[inline]
    pub fn run(&self, sources: &[&Lanes], mask: u32, results: &mut [Lanes]) -> Events {
        (self.kernel)(sources, mask, results)
    }

    /// Whether it is `selp` or `slct`.
    #[inline]
    pub(crate) fn selects(&self) -> bool {
        self.selector.is_some()
    }

    /// For `selp` and `slct`, the lanes that take source 0; the rest take source 1. Source 2 decides.
    #[inline]
    pub fn selection(&self, sources: &[&Lanes]) -> Option<u32> {
        self.selector.as_ref().map(|selector| selector(sources[2]))
    }
}

/// How the families build operations. A function is given sources already cut to their types.
impl Operation {
    fn new(destinations: &[Type], sources: &[Type], kernel: Kernel) -> Self {
        Self {
            destinations: destinations.to_vec(),
            sources: sources.to_vec(),
            kernel,
            approximate: false,
            nearest: None,
            fusion: Fusion::Never,
            reads_carry: false,
            writes_carry: false,
            flow: Flow::Everywhere,
            selector: None,
        }
    }

    /// A hot form: `function` is inlined into a loop over all lanes, active or not.
    pub(super) fn dense<const N: usize>(
        destination: Type,
        sources: [Type; N],
        function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Self {
        Self::dense_reporting(
            [destination],
            sources,
            #[inline(always)]
            move |values, _| function(values),
            |_, _| Events::default(),
        )
    }

    /// Like [`Self::dense`], with several destinations, of which `function` is given the index. `events`
    /// is given the sources and the active lanes.
    pub(super) fn dense_reporting<const M: usize, const N: usize>(
        destinations: [Type; M],
        sources: [Type; N],
        function: impl Fn([u64; N], usize) -> u64 + Send + Sync + 'static,
        events: impl Fn(&[&Lanes; N], u32) -> Events + Send + Sync + 'static,
    ) -> Self {
        let (masks, result_masks) = (sources.map(Type::mask), destinations.map(Type::mask));
        let kernel = widest_kernel(
            #[inline(always)]
            move |sources, active, results| {
                let sources = sources.first_chunk::<N>().expect("`run` is given all sources");
                let events = events(sources, active);
                for (target, result) in results[..M].iter_mut().enumerate() {
                    *result = per_lane(
                        #[inline(always)]
                        |lane| {
                            let mut values = masks;
                            for (slot, value) in values.iter_mut().enumerate() {
                                *value &= sources[slot][lane];
                            }
                            function(values, target) & result_masks[target]
                        },
                    );
                }
                events
            },
        );
        Self::new(&destinations, &sources, kernel)
    }

    /// A rare or costly form. These share one loop over the active lanes, which keeps the build short.
    pub(super) fn sparse(
        destination: Type,
        sources: &[Type],
        function: impl Fn(Values) -> u64 + Send + Sync + 'static,
    ) -> Self {
        Self::several(&[destination], sources, Box::new(move |values| [function(values), 0, 0, 0]))
    }

    /// Like [`Self::sparse`], with several destinations.
    pub(super) fn several(destinations: &[Type], sources: &[Type], function: LaneFunction) -> Self {
        let source_masks: Values = array::from_fn(|i| sources.get(i).map_or(0, |ty| ty.mask()));
        let result_masks: Vec<u64> = destinations.iter().map(|ty| ty.mask()).collect();
        let kernel = move |sources: &[&Lanes], mut active: u32, results: &mut [Lanes]| {
            let sources: [&Lanes; MAX_SOURCES] =
                array::from_fn(|i| *sources.get(i).unwrap_or(&&[0; LANES]));
            while active != 0 {
                let lane = active.trailing_zeros() as usize;
                active &= active - 1;
                let read = |index: usize| sources[index][lane] & source_masks[index];
                let computed = function([read(0), read(1), read(2), read(3)]);
                for (index, mask) in result_masks.iter().enumerate() {
                    results[index][lane] = computed[index] & mask;
                }
            }
            Events::default()
        };
        Self::new(destinations, sources, Arc::new(kernel))
    }

    /// Reports the active lanes among those that `find` picks from the sources and first result.
    pub(super) fn reporting(
        self,
        event: fn(u32) -> Events,
        find: impl Fn(&[&Lanes], &Lanes) -> u32 + Send + Sync + 'static,
    ) -> Self {
        let inner = self.kernel;
        let kernel = move |sources: &[&Lanes], active: u32, results: &mut [Lanes]| {
            inner(sources, active, results);
            let found = widest(
                #[inline(always)]
                || find(sources, &results[0]),
            ) & active;
            if found == 0 { Events::default() } else { event(found) }
        };
        Self { kernel: Arc::new(kernel), ..self }
    }

    /// Negates a predicate before the operation reads it.
    pub(super) fn negating(self, source: usize) -> Self {
        let (inner, count) = (self.kernel, self.sources.len());
        let kernel = move |sources: &[&Lanes], active: u32, results: &mut [Lanes]| {
            let negated = sources[source].map(|value| value ^ 1);
            let mut changed = [&negated; MAX_SOURCES];
            changed[..count].copy_from_slice(&sources[..count]);
            changed[source] = &negated;
            inner(&changed, active, results)
        };
        let selector = self.selector.map(|inner| Arc::new(move |p: &Lanes| !inner(p)) as Selector);
        Self { kernel: Arc::new(kernel), selector, ..self }
    }

    pub(super) fn selecting(self, first: impl Fn(u64) -> bool + Send + Sync + 'static) -> Self {
        let selector = move |decider: &Lanes| {
            widest(
                #[inline(always)]
                || lanes_where(|lane| first(decider[lane])),
            )
        };
        Self { selector: Some(Arc::new(selector)), flow: Flow::steered_by(&[2]), ..self }
    }

    pub(super) fn with_flow(self, flow: Flow) -> Self {
        Self { flow, ..self }
    }

    pub(super) fn with_fusion(self, fusion: Fusion) -> Self {
        Self { fusion, ..self }
    }
}

/// As `vector::widest`, but the vectors are chosen here and not at each call.
fn widest_kernel(
    kernel: impl Fn(&[&Lanes], u32, &mut [Lanes]) -> Events + Send + Sync + 'static,
) -> Kernel {
    #[cfg(target_arch = "x86_64")]
    {
        fn with(
            vectors: impl Simd,
            kernel: impl Fn(&[&Lanes], u32, &mut [Lanes]) -> Events + Send + Sync + 'static,
        ) -> Kernel {
            Arc::new(move |sources, active, results| {
                let kernel = &kernel;
                vectors.vectorize(
                    #[inline(always)]
                    move || kernel(sources, active, results),
                )
            })
        }
        let level = Level::new();
        if let Some(vectors) = level.as_avx512() {
            return with(vectors, kernel);
        }
        if let Some(vectors) = level.as_avx2() {
            return with(vectors, kernel);
        }
    }
    Arc::new(kernel)
}

impl fmt::Debug for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Operation({:?} <- {:?})", self.destinations, self.sources)
    }
}
