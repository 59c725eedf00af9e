MODULES = probe
EXTENSION = probe
DATA = probe--1.0.sql
REGRESS = probe

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
