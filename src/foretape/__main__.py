from foretape.cli.app import main

main()
