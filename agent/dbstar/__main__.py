from dbstar.cli import main

main()
