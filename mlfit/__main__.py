from mlfit.cli.main import main

main()
