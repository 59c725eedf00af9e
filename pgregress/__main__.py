from pgregress.cli import main

main(prog_name="pgregress")
