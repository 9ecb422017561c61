from fixdata.cli import main

main()
