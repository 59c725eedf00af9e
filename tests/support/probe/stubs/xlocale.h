/* conda-forge's PostgreSQL 18 was configured on a C library that still had this header. */
