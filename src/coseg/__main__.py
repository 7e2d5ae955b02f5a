from coseg.cli.app import main

main()
