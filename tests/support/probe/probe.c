#include "postgres.h"

#include "fmgr.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(probe_double);
PG_FUNCTION_INFO_V1(probe_read_freed);
PG_FUNCTION_INFO_V1(probe_crash);
PG_FUNCTION_INFO_V1(probe_shift);

Datum
probe_double(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(2 * PG_GETARG_INT32(0));
}

/*
 * Only Memcheck and AddressSanitizer can tell that this is wrong.  It uses
 * malloc, as a server that was not built for them hides
 * the bounds of palloc's chunks.
 */
Datum
probe_read_freed(PG_FUNCTION_ARGS)
{
	volatile char *volatile block = malloc(16);
	volatile char sink pg_attribute_unused();

	free((void *) block);
	sink = block[3];
	PG_RETURN_VOID();
}

Datum
probe_crash(PG_FUNCTION_ARGS)
{
	volatile int *volatile nowhere = NULL;

	*nowhere = 1;
	PG_RETURN_VOID();
}

/* Only UBSan can tell that a shift by 32 or more is wrong. */
Datum
probe_shift(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(1 << PG_GETARG_INT32(0));
}
