# troupe run examples/hello.yml
name: Hello
on: push

jobs:
  greet:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        greeting: [Hello, Bonjour, Hola]
    steps:
      - name: Greet
        run: echo "${{ matrix.greeting }}, world!"

  bow:
    needs: greet
    runs-on: ubuntu-latest
    steps:
      - name: Take a bow
        run: echo "The greetings ended in ${{ needs.greet.result }} on $RUNNER_NAME."
