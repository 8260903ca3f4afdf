/// A search for values in a sorted table, or among the edges of bins.
typedef struct {
  IN_GLOBAL const void* table;
  IN_GLOBAL const void* values;
  IN_GLOBAL void* out;
  i64 table_size, count;
  i64 right;  ///< 1 if a value goes after the elements that equal it
} search_job;
