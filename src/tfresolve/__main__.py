from tfresolve.cli.main import main

main()
