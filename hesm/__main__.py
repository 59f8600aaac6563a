from hesm.cli import main

main()
