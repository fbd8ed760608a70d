"""Loop nests for `nest_writer`. Each lists its calls, with a shape for each dynamic array."""

# ruff: noqa: F722

from generators.nest_writer import div, exp, f32, fmax, inf, local, maximum, rem, sqrt

EXACT, ROUNDED, DECLINED = {}, {}, {}


def case(table, *calls, why=None):
    def add(function):
        function.calls, function.why = calls or [{}], why
        table[function.__name__] = function
        return function

    return add


# Accumulators


@case(EXACT)
def matmul_in_place(a: "5x7xf32", b: "7x6xf32", c: "5x6xf32"):
    for i in range(5):
        for k in range(7):
            for j in range(6):
                c[i, j] += a[i, k] * b[k, j]


@case(EXACT, {"a": (5, 7), "b": (7, 6), "c": (5, 6)}, {"a": (3, 0), "b": (0, 2), "c": (4, 3)})
def gemm(alpha: "f32", a: "?x?xf32", b: "?x?xf32", c: "?x?xf32"):
    n = a.shape[0]
    m = b.shape[1]
    depth = a.shape[1]
    for i in range(n):
        for j in range(m):
            c[i, j] *= alpha
        for k in range(depth):
            for j in range(m):
                c[i, j] -= alpha * a[i, k] * b[k, j]


@case(EXACT)
def tiled_matmul(a: "10x11xf32", b: "11x8xf32", c: "10x8xf32"):
    for i in range(10):
        for j in range(8):
            c[i, j] = 0.0
    for ii in range(0, 10, 4):
        for kk in range(0, 11, 4):
            for i in range(ii, min(ii + 4, 10)):
                for k in range(kk, min(kk + 4, 11)):
                    for j in range(8):
                        c[i, j] += a[i, k] * b[k, j]


@case(EXACT)
def argmax(x: "4x9xf32", best: "4xf32", where: "4xi32"):
    for i in range(4):
        m = -inf
        at = 0
        for j in range(9):
            if x[i, j] > m:
                m = x[i, j]
                at = j
        best[i] = m
        where[i] = at


@case(EXACT)
def total_then_scale(x: "6x5xf32"):
    total = 0.0
    for i in range(6):
        for j in range(5):
            total += x[i, j] * x[i, j]
    scale = 1.0 / sqrt(total)
    for i in range(6):
        for j in range(5):
            x[i, j] *= scale


@case(EXACT)
def horner(x: "7xf32", c: "5xf32", y: "7xf32"):
    for i in range(7):
        p = c[0]
        for k in range(1, 5):
            p = p * x[i] + c[k]
        y[i] = p


@case(EXACT)
def first_term_peeled(x: "4x9xf32", sums: "4xf32", largest: "4xf32"):
    for i in range(4):
        total = x[i, 0]
        m = x[i, 0]
        for j in range(1, 9):
            total += x[i, j]
            m = m if m > x[i, j] else x[i, j]
        sums[i] = total
        largest[i] = m


@case(EXACT)
def bicg(a: "6x5xf32", p: "5xf32", r: "6xf32", s: "5xf32", q: "6xf32"):
    for i in range(6):
        q[i] = 0.0
        for j in range(5):
            s[j] += r[i] * a[i, j]
            q[i] += a[i, j] * p[j]


@case(EXACT)
def scratch_row_is_an_output(a: "3x4x5xf32", c: "5x5xf32", row: "5xf32"):
    for r in range(3):
        for q in range(4):
            for p in range(5):
                row[p] = 0.0
                for s in range(5):
                    row[p] += a[r, q, s] * c[s, p]
            for p in range(5):
                a[r, q, p] = row[p]


@case(EXACT)
def row_written_in_pieces(x: "4x6xf32", y: "4x6xf32"):
    row = local(8)
    for i in range(4):
        row[0] = 0.0
        for j in range(6):
            row[j + 1] = x[i, j]
        row[7] = 1.0
        for j in range(6):
            y[i, j] = row[j] + row[j + 2]


@case(EXACT)
def pieces_that_overlap(x: "4x6xf32", row: "8xf32"):
    for i in range(4):
        for j in range(6):
            row[j] = x[i, j]
        for j in range(6):
            row[j + 2] += x[i, j]


# Triangles and guards


@case(EXACT)
def triangular_sum(x: "3x50xf32", y: "3x50xf32"):
    for r in range(3):
        for i in range(50):
            y[r, i] = 0.0
            for j in range(i + 1):
                y[r, i] += x[r, j]


@case(EXACT, {"x": (9,), "y": (9,)}, {"x": (0,), "y": (0,)}, {"x": (1,), "y": (3,)})
def strict_suffix(x: "?xf32", y: "?xf32"):
    n = x.shape[0]
    for i in range(n):
        m = -inf
        for j in range(i + 1, n):
            m = fmax(m, x[j])
        y[i] = m


@case(EXACT)
def syrk(a: "6x4xf32", c: "6x6xf32"):
    for i in range(6):
        for k in range(4):
            for j in range(i + 1):
                c[i, j] += a[i, k] * a[j, k]


@case(EXACT)
def symmetric(x: "6xf32", c: "6x6xf32"):
    for i in range(6):
        for j in range(i + 1):
            c[i, j] = x[i] - x[j]
            c[j, i] = x[i] * x[j]


@case(EXACT)
def window(x: "12xf32", y: "12xf32"):
    for i in range(12):
        total = 0.0
        for j in range(max(0, i - 3), min(i + 2, 12)):
            total += x[j]
        y[i] = total


@case(EXACT)
def guarded_convolution(x: "2x6x5xf32", w: "3x2x3x3xf32", y: "3x6x5xf32"):
    for f in range(3):
        for i in range(6):
            for j in range(5):
                total = 0.0
                for c in range(2):
                    for r in range(3):
                        if i + r - 1 >= 0 and i + r - 1 < 6:
                            for s in range(3):
                                if j + s >= 1 and j + s <= 5:
                                    total += x[c, i + r - 1, j + s - 1] * w[f, c, r, s]
                y[f, i, j] = total


@case(EXACT, {"x": (7,), "y": (7,)}, {"x": (1,), "y": (1,)}, {"x": (0,), "y": (0,)})
def edges(x: "?xf32", y: "?xf32"):
    n = x.shape[0]
    for i in range(n):
        y[i] = (x[i - 1] if i > 0 else 2.0) - (x[i + 1] if i + 1 < n else x[0])


@case(EXACT)
def branches_on_data(x: "20xf32", y: "20xf32", z: "20xf32"):
    for i in range(20):
        if x[i] > 0.0:
            y[i] = x[i]
        elif x[i] < -1.0:
            y[i] = z[i]
            z[i] = 0.0


@case(EXACT, {"n": 0}, {"n": 1}, {"n": 5})
def stores_that_only_masks_keep_apart(n: "int", x: "4xf32", y: "4xf32"):
    for i in range(4):
        if i < 2:
            if i >= n:
                x[i] *= 3.0
            elif i == 1:
                x[1] += 1.5
        if n > i + 3:
            y[2] += x[3]
        if n < i - 2:
            y[2] *= x[3]


@case(EXACT, {"table": (30,)}, {"table": (0,)})
def guarded_gather(at: "40xi32", table: "?xf32", y: "40xf32"):
    for i in range(40):
        if at[i] >= 0 and at[i] < table.shape[0]:
            y[i] = table[at[i]]


@case(EXACT)
def guarded_division(a: "30xi32", q: "30xi32", r: "30xi32"):
    for i in range(30):
        d = rem(a[i], 3)
        if d != 0:
            q[i] = div(a[i], d)
        r[i] = rem(i - 15, 4) + div(i - 15, 4)


@case(EXACT, {"n": 0, "d": 0}, {"n": 2, "d": 4}, {"n": -3, "d": 0})
def zero_trips(n: "int", d: "int", m: "1xi32"):
    m[0] = 5
    for _ in range(n):
        m[0] = div(8, d)


@case(EXACT, {"n": 0, "x": (0,)}, {"n": 3, "x": (1,)})
def zero_trips_read_nothing(n: "int", x: "?xf32", y: "4xf32"):
    for i in range(n):
        y[i] = x[0] * 2.0


# Scans and shifts


@case(EXACT)
def running_sums(x: "3x40xf32", after: "3x40xf32", before: "3x40xf32"):
    for r in range(3):
        total = 0.0
        for i in range(40):
            before[r, i] = total
            total += x[r, i]
            after[r, i] = total / f32(i + 1)


@case(EXACT, {"x": (9,), "y": (9,)}, {"x": (1,), "y": (1,)})
def sum_through_memory(x: "?xf32", y: "?xf32"):
    n = x.shape[0]
    y[0] = x[0]
    for i in range(1, n):
        y[i] = y[i - 1] + x[i]


@case(EXACT)
def suffix_maxima_in_place(x: "9x4xf32"):
    for i in range(8):
        for j in range(4):
            x[7 - i, j] = maximum(x[7 - i, j], x[8 - i, j])


@case(EXACT)
def delays(x: "9xf32", y: "9xf32", z: "9xf32"):
    last = 3.0
    for i in range(2, 9):
        y[i] = x[i] - last
        last = x[i]
        z[i] = y[i - 2]


@case(EXACT)
def shift_left(x: "9xf32"):
    for i in range(8):
        x[i] = x[i + 1]


@case(EXACT)
def swap(x: "9xf32", y: "9xf32"):
    for i in range(9):
        kept = x[i]
        x[i] = y[8 - i]
        y[8 - i] = kept


@case(EXACT)
def recurrent_attention(q: "9x3xf32", k: "9x3xf32", v: "9x4xf32", y: "9x4xf32"):
    state = local(3, 4)
    for a in range(3):
        for b in range(4):
            state[a, b] = 0.0
    for i in range(9):
        for a in range(3):
            for b in range(4):
                state[a, b] += k[i, a] * v[i, b]
        for b in range(4):
            total = 0.0
            for a in range(3):
                total += q[i, a] * state[a, b]
            y[i, b] = total


# Subscripts


@case(EXACT)
def steps_and_parts(x: "20xf32", y: "20xf32", z: "5x5xf32"):
    for i in range(3, 18, 4):
        y[i] = x[i + 2]
        y[i + 1] = f32(i)
    for i in range(1, 5):
        z[i, i] = y[4 * i]


@case(EXACT, {"n": 9}, {"n": 2}, {"n": 10})
def dynamic_steps(n: "int", x: "12xf32"):
    for i in range(2, n, 3):
        x[i] += 1.0


@case(EXACT, {"a": (35,), "b": (42,), "c": (30,)}, {"a": (40,), "b": (42,), "c": (33,)})
def flat_matmul(a: "?xf32", b: "?xf32", c: "?xf32"):
    for i in range(5):
        for j in range(6):
            c[i * 6 + j] = 0.0
            for k in range(7):
                c[i * 6 + j] += a[i * 7 + k] * b[k * 6 + j]


@case(
    EXACT,
    {"n": 5, "m": 6, "d": 7, "a": (70,), "b": (42,), "c": (60,)},
    {"n": 2, "m": 3, "d": 4, "a": (17,), "b": (13,), "c": (14,)},
    {"n": 2, "m": 0, "d": 4, "a": (16,), "b": (0,), "c": (0,)},
)
def flat_dynamic_matmul(n: "int", m: "int", d: "int", a: "?xf32", b: "?xf32", c: "?xf32"):
    for h in range(2):
        for i in range(n):
            for j in range(m):
                c[(h * n + i) * m + j] = 0.0
                for k in range(d):
                    c[h * n * m + i * m + j] += a[(h * n + i) * d + k] * b[k * m + j]


@case(EXACT)
def divided_subscripts(x: "4x6xf32", y: "24xf32"):
    for p in range(24):
        y[p] = x[div(p, 6), rem(p, 6)]


@case(EXACT)
def packed_rows(x: "3x4xf32", y: "16xf32"):
    for i in range(3):
        for j in range(4):
            y[14 - i * 5 - j] = x[i, j]


# Attention, for which `exp` rounds differently


@case(ROUNDED)
def attention(q: "2x70x8xf32", k: "2x200x8xf32", v: "2x200x8xf32", o: "2x70x8xf32"):
    s = local(200)
    for h in range(2):
        for i in range(70):
            m = -inf
            for j in range(200):
                s[j] = 0.0
                for d in range(8):
                    s[j] += q[h, i, d] * k[h, j, d]
                s[j] /= 4.0
                if s[j] > m:
                    m = s[j]
            total = 0.0
            for j in range(200):
                s[j] = exp(s[j] - m)
                total += s[j]
            for j in range(200):
                s[j] /= total
            for d in range(8):
                o[h, i, d] = 0.0
            for j in range(200):
                for d in range(8):
                    o[h, i, d] += s[j] * v[h, j, d]


@case(ROUNDED, *(dict.fromkeys("qkvo", (n, 8)) for n in (150, 1, 0)))
def causal_attention(q: "?x8xf32", k: "?x8xf32", v: "?x8xf32", o: "?x8xf32"):
    n = q.shape[0]
    for i in range(n):
        s = local(i + 1)
        m = -inf
        for j in range(i + 1):
            dot = 0.0
            for d in range(8):
                dot += q[i, d] * k[j, d]
            s[j] = dot
            m = fmax(m, dot)
        total = 0.0
        for j in range(i + 1):
            total += exp(s[j] - m)
        for d in range(8):
            out = 0.0
            for j in range(i + 1):
                out += exp(s[j] - m) * v[j, d]
            o[i, d] = out / total


@case(ROUNDED)
def attention_by_a_macro(q: "150x8xf32", k: "150x8xf32", v: "150x8xf32", o: "150x8xf32"):
    s = local(150, 150)
    for i in range(150):
        for j in range(150):
            if j <= i:
                s[i, j] = 0.0
                for d in range(8):
                    s[i, j] += q[i, d] * k[j, d]
    for i in range(150):
        m = s[i, 0]
        for j in range(1, i + 1):
            m = m if m > s[i, j] else s[i, j]
        total = 0.0
        for j in range(i + 1):
            s[i, j] = exp(s[i, j] - m)
            total += s[i, j]
        scale = 1.0 / total
        for j in range(i + 1):
            s[i, j] *= scale
    for i in range(150):
        for d in range(8):
            o[i, d] = 0.0
            for j in range(i + 1):
                o[i, d] += s[i, j] * v[j, d]


@case(ROUNDED)
def attention_recomputed(q: "1200xf32", k: "1200xf32", v: "1200xf32", o: "1200xf32"):
    for i in range(150):
        m = -1e30
        for j in range(max(0, i - 99), i + 1):
            dot = 0.0
            for d in range(8):
                dot += q[i * 8 + d] * k[j * 8 + d]
            m = maximum(m, dot)
        total = 0.0
        for d in range(8):
            o[i * 8 + d] = 0.0
        for j in range(max(0, i - 99), i + 1):
            dot = 0.0
            for d in range(8):
                dot += q[i * 8 + d] * k[j * 8 + d]
            p = exp(dot - m)
            total += p
            for d in range(8):
                o[i * 8 + d] += p * v[j * 8 + d]
        for d in range(8):
            o[i * 8 + d] /= total


@case(ROUNDED, {"n": 150, "w": 8} | dict.fromkeys("qkvo", (1200,)))
def attention_on_pointers(n: "int", w: "int", q: "?xf32", k: "?xf32", v: "?xf32", o: "?xf32"):
    s = local(n)
    for i in range(n):
        m = -inf
        for j in range(n):
            dot = 0.0
            for d in range(w):
                dot += q[i * w + d] * k[j * w + d]
            s[j] = dot if j <= i else -inf
            m = s[j] if s[j] > m else m
        total = 0.0
        for j in range(n):
            s[j] = exp(s[j] - m)
            total += s[j]
        for d in range(w):
            out = 0.0
            for j in range(n):
                out += s[j] * v[j * w + d]
            o[i * w + d] = out / total


@case(ROUNDED)
def online_by_hand(x: "5x30xf32", v: "30x4xf32", o: "5x4xf32"):
    out = local(4)
    for i in range(5):
        m = -inf
        total = 0.0
        for d in range(4):
            out[d] = 0.0
        for j in range(30):
            larger = maximum(m, x[i, j])
            repair = exp(m - larger)
            p = exp(x[i, j] - larger)
            total = total * repair + p
            for d in range(4):
                out[d] = out[d] * repair + p * v[j, d]
            m = larger
        for d in range(4):
            o[i, d] = out[d] / total


# Loops over time


@case(EXACT)
def pieces_that_interleave(x: "4x6xf32", row: "8xf32"):
    for i in range(4):
        row[5] += x[i, 0]
        row[0] = x[i, 1]
        for j in range(4):
            row[j + 2] *= x[i, j]
        for j in range(3):
            row[j] -= x[i, j]


@case(EXACT)
def decay(x: "20xf32", y: "20xf32"):
    state = 0.0
    for i in range(20):
        state = state * 0.5 + x[i]
        y[i] = state


@case(EXACT)
def time_steps(x: "9xf32"):
    y = local(9)
    for _ in range(3):
        for i in range(1, 8):
            y[i] = x[i - 1] + x[i + 1]
        for i in range(1, 8):
            x[i] = y[i] * 0.5


# Nests that stay


@case(DECLINED, why="needs more of what earlier ones have written")
def forward_substitution(a: "6x6xf32", x: "6xf32"):
    for i in range(6):
        for j in range(i):
            x[i] -= a[i, j] * x[j]


@case(DECLINED, why="not linear")
def histogram(x: "30xi32", counts: "9xf32"):
    for i in range(30):
        counts[rem(x[i], 5) + 4] += 1.0


@case(DECLINED, why="another iteration writes")
def scattered_convolution(x: "8xf32", w: "3xf32", y: "10xf32"):
    for i in range(8):
        for k in range(3):
            y[i + k] += x[i] * w[k]


@case(DECLINED, why="a bound of a loop")
def ragged(lengths: "6xi32", x: "6x9xf32"):
    for i in range(6):
        for j in range(rem(lengths[i], 9)):
            x[i, j] = 0.0


@case(DECLINED, why="needs more of what earlier ones have written")
def between_raised_nests(x: "20xf32", y: "20xf32", z: "20xf32"):
    t = local(20)
    for i in range(20):
        t[i] = x[i] * 2.0
        z[i] = y[i] + x[i]
    for i in range(2, 20):
        y[i] = y[i - 2] * 0.5 + t[i]
        x[i] = 0.0
    for i in range(20):
        z[i] += y[i] * t[i] + x[i]
