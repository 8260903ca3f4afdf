FUNCTION i64 lesser(i64 a, i64 b) { return a < b ? a : b; }

/// How many groups of `size` hold `count` items.
FUNCTION i64 groups_of(i64 size, i64 count) { return (count + size - 1) / size; }
