from motewise_tools.cli import main

main()
