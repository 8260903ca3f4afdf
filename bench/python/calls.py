"""A call of every public array function, for functions.py. Run by itself, it writes them in C++ to the file named.

A row is `names: call | C++`. It gives a call for each name in place of `$`, and for each axis in place of `#`. The C++
is needed only where it is more than the Python with its keywords left out, and `-` stands for none.
"""

import ast
import json
import sys
from pathlib import Path

# Each is computed from those before it, from `n` elements, from the `length` of a square's side, and from `rng`.
INPUTS = """
x = rng.random(n)
y = rng.random(n)
single = astype(x, float32)
z = x + 1j * y | make_complex(x, y)
mask = x < 0.5
never = x < 0
always = x >= 0
rising = sort(y)
i = astype(x * n, int64)
j = astype(y * n, int64)
labels = i % 16
cells = i // 64 | floor_divide(i, 64)
octets = astype(i, uint8)
few = x[:9] | x(slice(0, 9))
taps = x[:101] | x(slice(0, 101))
row = x[:length] | x(slice(0, length))
rows = j[:length] % length | j(slice(0, length)) % length
m = reshape(x, (length, length))
w = reshape(y, (length, length))
image = astype(m, float32)
order = argsort(w)
cube = reshape(x, (length // 4, 16, length // 4))
points = reshape(x, (-1, 4))
vectors = copy(points[:, :3]) | copy(points(all, slice(0, 3)))
matrices = reshape(x, (-1, 4, 4)) + 4 * eye(4) | reshape(x, {-1, 4, 4}) + 4 * eye(4)
corner = m[:512, :512] | m(slice(0, 512), slice(0, 512))
definite = matmul(corner, transpose(corner)) + corner.shape[0] * eye(corner.shape[0])
three = copy(m[:3, :3]) | copy(m(slice(0, 3), slice(0, 3)))
five = copy(image[:5, :5]) | copy(image(slice(0, 5), slice(0, 5)))
seven = copy(image[:7, :7]) | copy(image(slice(0, 7), slice(0, 7)))
fifteen = copy(image[:15, :15]) | copy(image(slice(0, 15), slice(0, 15)))
chances = full(8, 0.125)
out = zeros(n)
square_out = zeros((length, length))
"""

ELEMENTWISE = """
abs sign square sqrt cbrt floor ceil trunc rint round isnan isinf isfinite signbit isposinf isneginf fabs: $(x)
exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh atanh erf erfc sinc i0: $(x)
positive reciprocal deg2rad rad2deg spacing nan_to_num modf frexp copy ones_like: $(x)
exp log sin tanh: $(single)
abs angle conj exp sqrt real imag isreal iscomplex real_if_close: $(z)
atan2 hypot copysign pow float_power floor_divide fmod divmod minimum maximum fmin fmax heaviside nextafter: $(x, y)
logaddexp logaddexp2 isclose allclose array_equal array_equiv: $(x, y)
logical_and logical_or logical_xor: $(mask, mask)
gcd lcm: $(i, j)
+ - * / % < <= > >= == !=: x $ y
& ^ %: i $ (labels + 1)
<< >>: i $ labels
add subtract multiply divide remainder less less_equal greater greater_equal equal not_equal: $(x, y) | -
bitwise_and bitwise_or bitwise_xor left_shift right_shift: $(i, labels) | -
negative fix radians degrees: $(x) | -
invert(i) | ~i
logical_not(mask)
bitwise_count(i)
acosh(x + 1)
z * z
x * 2.0
x ** 2 | pow(x, 2)
m + row
m + transpose(w)
points + points[0] | points + points(0)
round(x, 3)
ldexp(x, labels)
clip(x, 0.2, 0.8)
fma(x, y, x)
where(mask, x, y)
astype(x, float32)
astype(x, int32)
select([mask, y < 0.5], [x, y])
choose(labels % 2, [x, y])
piecewise(x, [mask], [1.0, 2.0]) | -
"""

REDUCTIONS = """
sum prod min max argmin argmax mean var std ptp median count_nonzero: $(x)
sum prod min max argmin argmax mean var std ptp median count_nonzero: $(m, axis=#)
nansum nanprod nanmin nanmax nanargmin nanargmax nanmean nanvar nanstd nanmedian: $(m, axis=#)
sum max argmax mean: $(points, axis=#)
sum max argmax: $(single)
sum max argmax: $(i)
sum max: $(cube, axis=(0, 2))
sum max argmax: $(cube, axis=1)
sum max: $(transpose(m))
any(never)
all(always)
any(reshape(never, (length, length)), axis=#)
all(reshape(always, (length, length)), axis=#)
average(x, weights=y) | -
quantile nanquantile percentile nanpercentile: $(x, 0.3)
quantile(m, 0.3, axis=#)
cumsum cumprod nancumsum nancumprod cumulative_sum cumulative_prod unwrap diff ediff1d trapezoid: $(x)
cumsum cumprod: $(m, axis=#)
cumsum(points, axis=#)
maximum.accumulate(x) | accumulate(combiner::maximum, x)
add.reduceat(x, arange(0, n, 16)) | reduceat(combiner::add, x, arange(0, n, 16))
diff(m, n=1, axis=#)
gradient(m, axis=#)
"""

ORDER = """
sort argsort unique unique_counts unique_all: $(x)
sort argsort unique: $(i)
sort(single)
sort argsort: $(m, axis=#)
sort argsort: $(points, axis=1)
partition argpartition: $(x, [n // 2])
partition(m, [length // 2], axis=#)
lexsort(stack([i, labels])) | lexsort({i, labels})
sort_complex(z)
unique(labels)
unique_inverse unique_values: $(i) | -
isin intersect1d union1d setdiff1d setxor1d: $(i, j)
isin(x, y)
isin(i, rows)
searchsorted(rising, x)
searchsorted(sort(row), x)
digitize(x, sort(few))
interp(x, sort(row), row)
nonzero flatnonzero argwhere packbits: $(mask)
unpackbits(octets)
extract compress: $(mask, x)
trim_zeros(x)
bincount(labels)
bincount(i)
labels cells i: bincount($, weights=y)
histogram histogram_bin_edges: $(x)
histogram(x, 1024, (0, 1), weights=y) | histogram(x, {.count = 1024, .range = {{0, 1}}}, y)
histogram2d(x, y)
histogramdd([x, y]) | histogramdd({x, y})
"""

INDEXING = """
x[i] | x(i)
x[mask] | array{x(mask)}
x[1:-1] | x(slice(1, -1))
copy(x[::2]) | copy(x(slice({}, {}, 2)))
m[rows] | m(rows)
m[:, rows] | m(all, rows)
points[i // 4] | points(floor_divide(i, 4))
out[i] = y | out(i) = y
out[mask] = 0 | out(mask) = 0
out[1:] = y[1:] | out(slice(1, {})) = y(slice(1, {}))
add.at(out, i, y) | scatter_add(out, {i}, y)
scatter_add(out, labels, y) | scatter_add(out, {labels}, y)
maximum.at(out, i, y) | update_at(combiner::maximum, out, std::array{subscript{i}}, y)
take(x, i)
take(m, rows, axis=#)
take_along_axis(m, order, axis=#)
put(out, i, y)
put_along_axis(square_out, order, m, axis=1)
putmask place: $(out, mask, y)
copyto(out, x) | out(ellipsis) = x
fill_diagonal(square_out, 1.0)
unravel_index(i, (length, length))
ravel_multi_index([labels, labels], (16, 16))
tril_indices triu_indices diag_indices: $(length) | -
tril_indices_from triu_indices_from diag_indices_from: $(m) | -
mask_indices(length, triu) | -
ix_(rows, rows) | -
"""

SHAPES = """
ones arange hanning hamming bartlett blackman: $(n)
zeros(n) + x
zeros_like(x) + x
empty(n)
empty_like(x)
full(n, 2.0)
full_like(x, 2.0)
kaiser(n, 5.0)
linspace logspace geomspace: $(1.0, 2.0, n)
eye identity tri: $(length)
indices((length, length))
meshgrid(row, row) | meshgrid({row, row})
fromfunction(add, (length, length)) | -
tril triu diag diagonal trace transpose matrix_transpose ravel squeeze flip flipud fliplr rot90 unstack: $(m)
atleast_1d atleast_2d atleast_3d ascontiguousarray asfortranarray: $(m)
array asarray asanyarray asarray_chkfinite require: $(m) | -
ravel(transpose(m))
diagflat vander: $(row)
vander(x, 4)
reshape(x, (length, length))
moveaxis swapaxes: $(cube, 0, 2)
rollaxis expand_dims: $(cube, 2)
broadcast_to(row, (length, length))
broadcast_arrays(m, row) | broadcast_arrays({m, row})
concatenate stack: $([m, w], axis=#)
vstack hstack dstack: $([m, w])
column_stack([x, y])
block([[m, w], [w, m]]) | -
append(x, y)
split array_split: $(m, 4, axis=#)
hsplit vsplit dsplit: $(cube, 4) | -
insert(m, 5, row, axis=#)
delete(m, rows, axis=#)
tile(m, (2, 2))
repeat(m, 2, axis=#)
repeat(x, labels % 3)
resize(row, (length, length + 1))
roll(m, 3, axis=#)
pad(m, 2)
pad(m, 2, "reflect") | pad(m, 2, pad_mode::reflect)
"""

ALGEBRA = """
dot vdot inner vecdot: $(x, y)
vdot(z, z)
matmul tensordot: $(m, w)
matmul(image, image)
matmul(matrices, matrices)
matmul(transpose(points), points)
matvec(m, row)
vecmat(row, m)
vecdot(m, w, axis=#)
outer kron: $(row, row)
cross(vectors, vectors)
einsum("ij,ij->i", m, w) | einsum("ij,ij->i", {m, w})
einsum("ij,jk->ik", m, w) | einsum("ij,jk->ik", {m, w})
convolve correlate: $(x, few)
convolve(x, taps)
cov corrcoef: $(corner)
polyval(few, x)
polyadd polysub: $(x, y)
polymul(x, few)
polyder polyint: $(x)
polydiv(taps, few + 9)
polyfit(x, y, 3)
poly roots: $(few)
inv det slogdet cholesky qr eigh eigvalsh svd svdvals pinv matrix_rank cond eig eigvals: linalg.$(definite)
inv det: linalg.$(matrices)
solve lstsq tensorsolve: linalg.$(definite, definite[0]) | linalg::$(definite, definite(0))
linalg.tensorinv(definite, 1)
linalg.matrix_power(definite, 3)
linalg.multi_dot([corner, corner, corner])
norm vector_norm: linalg.$(x)
linalg.matrix_norm(m)
linalg.norm(points, axis=#) | linalg::norm(points, {}, #)
fft ifft irfft hfft: fft.$(z)
rfft ihfft fftshift ifftshift: fft.$(x)
fft rfft: fft.$(m, n=length, axis=#)
fft2 ifft2 rfft2 irfft2: fft.$(m)
fftn ifftn rfftn irfftn: fft.$(cube)
fftfreq rfftfreq: fft.$(n)
"""

FILTERS = """
three five seven fifteen: ndimage.convolve(image, $)
ndimage.correlate(m, seven)
convolve1d correlate1d: ndimage.$(image, few, axis=#)
gaussian_filter1d uniform_filter1d minimum_filter1d maximum_filter1d: ndimage.$(image, 5, axis=#)
gaussian_filter gaussian_laplace gaussian_gradient_magnitude: ndimage.$(image, 2.0)
uniform_filter minimum_filter maximum_filter median_filter: ndimage.$(image, 5)
rank_filter percentile_filter: ndimage.$(image, 2, 3)
sobel prewitt laplace: ndimage.$(image)
"""

DRAWS = """
random standard_normal standard_exponential standard_cauchy bytes permutation: rng.$(n)
random standard_normal: rng.$(n, dtype=float32)
standard_gamma standard_t exponential chisquare pareto power rayleigh weibull poisson zipf: rng.$(2.5, n)
uniform normal gamma beta f noncentral_chisquare gumbel laplace logistic lognormal vonmises wald: rng.$(1.5, 2.5, n)
noncentral_f triangular: rng.$(1.5, 2.5, 3.5, n)
binomial negative_binomial: rng.$(1000, 0.3, n)
geometric logseries: rng.$(0.3, n)
rng.poisson(300.0, n)
rng.poisson(100 * x)
rng.integers(0, 1000, n)
rng.hypergeometric(30, 50, 20, n)
rng.dirichlet(chances, n // 8)
rng.multinomial(20, chances, n // 8)
rng.multivariate_normal(chances, diag(chances), n // 8)
rng.choice(x, n)
rng.choice(8, n, replace=True, p=chances)
2 8 64: rng.choice(n, n // $, replace=False)
rng.choice(n, 100, replace=False)
rng.permuted(m, axis=#)
rng.shuffle(out)
"""

# The public functions that have no call, by the reason.
LEFT_OUT = {
    "they are a function above under another name": """
        amax amin around round_ alltrue sometrue product cumproduct concat row_stack permute_dims trapz in1d msort
        asfarray linalg.cross linalg.diagonal linalg.matmul linalg.matrix_transpose linalg.outer linalg.tensordot
        linalg.trace linalg.vecdot random.rand random.randn random.randint random.random_integers random.random_sample
        random.ranf random.sample""",
    "they read no element": """
        base_repr binary_repr broadcast_shapes can_cast common_type format_float_positional format_float_scientific
        iinfo iscomplexobj isdtype isfortran isrealobj isscalar issubdtype iterable may_share_memory
        min_scalar_type mintypecode ndim promote_types reinterpret result_type shape shares_memory size typename""",
    "they move data or text to or from the host; files.py times those that use files": """
        array2string array_repr array_str asnumpy colorize fromDlpack from_dlpack frombuffer fromfile fromiter
        fromstring genfromtxt load load_png loadtxt read_table save save_image save_png savetxt savez savez_compressed
        write_table""",
    "their time is that of the caller's function": """
        apply_along_axis apply_over_axes benchmark fuse memoize while_loop""",
    "they concern the runtime or a generator's state, like every get_ and set_": """
        clear_memo default_device devices errstate eval is_available named_range printoptions profile reset_profile
        reset_stats show_config stats synchronize random.default_rng random.reset_states random.seed rng.spawn""",
}

CPP_NAMES = {"std": "stddev", "delete": "delete_", "True": "true", "False": "false"}
CPP_OPERATORS = {" // ": " / ", ".shape[": ".shape()[", "'": '"'}


def to_cpp(node: ast.expr) -> str:
    """Keywords become positional arguments, sequences become lists in braces, and modules become namespaces."""
    match node:
        case ast.Call(function, arguments, keywords):
            return f"{to_cpp(function)}({', '.join(map(to_cpp, [*arguments, *(each.value for each in keywords)]))})"
        case ast.List(items) | ast.Tuple(items):
            return f"{{{', '.join(map(to_cpp, items))}}}"
        case ast.Attribute(ast.Name(module), name) if module != "rng":
            return f"{module}::{name}"
    text = ast.unparse(node)
    for python, cpp in CPP_OPERATORS.items():
        text = text.replace(python, cpp)
    return CPP_NAMES.get(text, text)


def expand(rows: str) -> dict[str, str | None]:
    """Each call in Python, with the same in C++."""
    calls = {}
    for row in filter(None, rows.splitlines()):
        names, _, templates = row.rpartition(": ")
        for name in names.split() or [""]:
            for axis in "01" if "#" in row else "0":
                python, _, cpp = templates.replace("$", name).replace("#", axis).partition(" | ")
                calls[python] = None if cpp == "-" else cpp or to_cpp(ast.parse(python).body[0].value)
    return calls


CALLS = expand(ELEMENTWISE + REDUCTIONS + ORDER + INDEXING + SHAPES + ALGEBRA + FILTERS + DRAWS)

if __name__ == "__main__":
    lines = [f"INPUT({python.split()[0]}, {cpp})" for python, cpp in expand(INPUTS).items()]
    lines += [f"CALL({json.dumps(python)}, {cpp})" for python, cpp in CALLS.items() if cpp]
    Path(sys.argv[1]).write_text("\n".join(lines) + "\n")
