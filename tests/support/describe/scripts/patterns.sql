\pset format unaligned
\dt ANIMAL
\dt "ANIMAL"
\dt "ani"MAL
\dt an?m*
\dt "an*"
\dt [a-c]*
\dt (bat|pen)
\dt bat|pen
\dt visit_[[:alpha:]]{3}
\dt *$1
\dt Ñandú$1
\dt ñandú$1
\dt ?and?$1
\dt \w+$1
\dt '\\w+$1'
\dt '"Reptile House"."Gecko ""G"""'
\dt "Reptile House"."Gecko ""G"""
\dt "Reptile House"."Gecko "*""""
\dt "back\slash's"
\dt 'back\\\\slash''s'
\dt '"bat'
\dt bat;
\dt bat;; \dt pen ;
\dt bat pen
\dt nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn
\dt nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn
\dt ''
\dt ""
\dt .
\dt .bat
\dt public.
\dt *.loan
\dE *.loan
\dt (
\dt {}
\dt {0}
\dt pg_class(
\dt ZOO.public.bat
\dt "zoo".public.bat
\dt zo*.public.bat
\dt ..bat
\dt zoo.public.bat.a
\d other.public.bat
\d a.b.c.d
\dn aviary
\dn AVIARY
\dn avi*
\dn 'Reptile House'
\dn "Reptile House"
\ddp zoo_keepe.
\ddp aviary
\deu zoo_vet
\deu abroad
\dconfig WORK.MEM
\dconfig+ (work_mem|datestyle)
\dconfig "WORK_MEM"
\drds zoo_vet zoo
\drds * zoo
\drds * a.b
\do +|+
\do aviary.?!
\do <<?
\do ^
\do ||
\do - int
\do - - int8
\do + int int8
\do + int -
\do + int int int
\do @ a.b.c.d
\df feed int
\df feed INT text -
\df feed -
\df feed int[]
\df feed _int4
\df feed float bool[] varchar
\df feed * * *
\df feed *.*
\df feed int *.* *.*
\do - *.* int
\dAf perch *.*
\dAc perch *.*
\dAo perch *.*
\dAf * *.*
\drds * *
\df *.* a.b.c.d
\df feed pg_catalog.*
\df feed other.pg_catalog.*
\df *.* diet
\dfn *.* diet
\df * diet
\do *.* diet
\do *.* diet int
\do aviary.* diet
\df+ aviary.seg_c*
\dfa
\dfn
\dfp
\dft
\dfw
\dfnt
\dfapw
\dfanptw
\dfw *rank
\dT int
\dT decimal
\dT FLOAT
\dT float4
\dT "int"
\dT int*
\dT diet[]
\dT spot*[]
\dT _diet
\dT animal
\dT (bit|character)?varying
\dT bool[] \dT decimal[] \dT float[] \dT float4[] \dT float8[] \dT int[] \dT int2[] \dT int4[]
\dT int8[] \dT time[] \dT timetz[] \dT timestamp[] \dT timestamptz[] \dT varbit[] \dT varchar[]
\dT char[] \dT bpchar[] \dT dec \dT varchar \dT "char"
\dC diet
\dC public.*
\dC integer
\dC int
\dAc btree int*
\dAc * int
\dAc * aviary.*
\dAf * integer
\dAf gist a.b.c
\dAo perch flock
\dAo+ * aviary.*
\dAp+ btree integer_ops
\dAp * zoo.aviary.flock
\dX "Reptile House".*
\dX *reptile*.*
\dX ?"Reptile House"?.*
\dF+ (signs|english)
\dFp+ *.*
\dx+ (seg|plpgsql)
\dp pg_class
\dp pg_catalog.pg_class
\lo_list a b c
\dl a b
