from piglit_cl.cli.main import main

main()
