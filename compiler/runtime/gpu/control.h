// The control buffer has the record of a failure, then locks, and then the program's tables. The record is the number
// of the launch that failed or 0, the number of the failure, and its values.
#define FUT_RECORD_CELLS 64
#define FUT_LOCKS 4096
#define FUT_TABLES_OFFSET (8 * FUT_RECORD_CELLS + 4 * FUT_LOCKS)
#define FUT_ARENA_IS_FULL (-1)
