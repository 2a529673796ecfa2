"""The major location of some PopSign glosses. Model-labelled from the gloss alone, not from its clip."""

from handshape.signs.model import Location

_GLOSSES = {
    Location.HEAD: """
        apple aunt awake bad bed bee bird black boy brown bug candy cap cat clown cow cry cute deer dinner doll donkey
        drink dry duck eat elephant farm father fireman flower food for frog girl glasseseye good goose grandfather
        grandmother grass gum hat hear home horse icecream kiss lion listen lollipop mad man mother old orange owl phone
        pickle pig pretty red rooster sad say see sleep smile taste thankyou think tiger tomorrow toothbrush uncle water
        who why wolf woman yesterday
    """,
    Location.BODY: """
        animal bath bathtub beadsnecklace bear belt blanket buttons clothes coat diaper fine happy have huglove hungry
        ime like loveit monkey mymine myself pajama pants please police scarf skirt snowsuit stuck sweater thirsty tired
        underwear weus white wish zebra zipper
    """,
    Location.ARM: "basketbag country cracker day lamb long morning poor sheep singsongmusicplaymusic table tree",
    Location.HAND: """
        after banana bread butter chair cheese chocolate church clean coffee cook cookie cupmug cuptea dance doctor
        dollar draw eachevery egg empty fall first glasscup glue grape hard help hit in jump knife make meat medicine
        money more new nice on out paint paper pie potato read ride salt school shoe show sit soap some soup spoon
        stand star stop time touch train turtle under wash with work write
    """,
    Location.NEUTRAL: """
        airplane alotmuch and away ball bathroom big blue bye can car child children cold drive finish frenchfries give
        go green here hesheit high many milk no now party person pizza play rain same scissor shake swim that
        there theythemthose throw tv up down wait walk want what where which wind yellow yes you your yourself
    """,
}
LOCATIONS = {gloss: location for location, glosses in _GLOSSES.items() for gloss in glosses.split()}
