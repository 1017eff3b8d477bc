(* Written by `nmf-verify prove --coq`. It needs Coq's standard library alone.
   The theorems follow the module Replay, which holds the rules that their proofs use. *)

Require Import Reals ZArith Lra Lia Classical_Prop.
Require List.
Local Open Scope R_scope.
Unset Lia Cache.

Definition floor (x : R) : R := IZR (Int_part x).
Definition ceil (x : R) : R := IZR (- Int_part (- x)).
Definition modulo (x k : R) : R := x - k * floor (x / k).

Module Replay.
  (* Deciding the condition of an `if`. *)
  Definition and' {A B : Prop} (a : {A} + {~ A}) (b : {B} + {~ B}) : {A /\ B} + {~ (A /\ B)}.
  Proof. tauto. Qed.
  Definition or' {A B : Prop} (a : {A} + {~ A}) (b : {B} + {~ B}) : {A \/ B} + {~ (A \/ B)}.
  Proof. tauto. Qed.
  Definition not' {A : Prop} (a : {A} + {~ A}) : {~ A} + {~ ~ A}.
  Proof. tauto. Qed.

  (* What is true of a term t that is not a polynomial. *)
  Lemma min' t a b : t = Rmin a b -> t <= a /\ t <= b /\ (t = a \/ t = b).
  Proof. unfold Rmin; destruct Rle_dec; lra. Qed.
  Lemma max' t a b : t = Rmax a b -> a <= t /\ b <= t /\ (t = a \/ t = b).
  Proof. unfold Rmax; destruct Rle_dec; lra. Qed.
  Lemma abs' t a : t = Rabs a -> a <= t /\ - a <= t /\ (t = a \/ t = - a).
  Proof. unfold Rabs; destruct Rcase_abs; lra. Qed.
  Lemma floor' t a : t = floor a -> t <= a /\ a < t + 1.
  Proof. unfold floor; pose proof (base_Int_part a); lra. Qed.
  Lemma ceil' t a : t = ceil a -> a <= t /\ t < a + 1.
  Proof. unfold ceil; rewrite opp_IZR; pose proof (base_Int_part (- a)); lra. Qed.
  Lemma inverse' t a : t = / a -> a = 0 \/ t * a = 1.
  Proof. intros ->; destruct (Req_dec a 0); auto using Rinv_l. Qed.
  Lemma sqrt' t a : t = sqrt a -> 0 <= t /\ (a < 0 \/ t * t = a).
  Proof. intros ->; destruct (Rlt_or_le a 0); auto using sqrt_pos, sqrt_sqrt. Qed.
  Lemma if' t {A : Prop} (test : {A} + {~ A}) (a b : R) :
    t = (if test then a else b) -> A /\ t = a \/ ~ A /\ t = b.
  Proof. destruct test; auto. Qed.

  (* The signs of products and sums. *)
  Inductive sign' := zero' | nonnegative' | positive'.
  Definition is' (s : sign') (p : R) := match s with zero' => p = 0 | nonnegative' => 0 <= p | positive' => 0 < p end.
  Definition least' s t := match s, t with zero', _ | _, zero' => zero' | positive', positive' => s | _, _ => nonnegative' end.
  Definition most' s t := match s, t with positive', _ | _, positive' => positive' | zero', zero' => s | _, _ => nonnegative' end.
  Lemma times' {s t p q} : is' s p -> is' t q -> is' (least' s t) (p * q).
  Proof. destruct s, t; simpl; intros; subst; try ring; auto using Rmult_le_pos, Rmult_lt_0_compat, Rlt_le. Qed.
  Lemma plus' {s t p q} : is' s p -> is' t q -> is' (most' s t) (p + q).
  Proof. destruct s, t; simpl; lra. Qed.
  Lemma weight' (k : positive) : is' positive' (IZR (Zpos k)).
  Proof. apply IZR_lt; reflexivity. Qed.
  Lemma square' p : is' nonnegative' (p * p).
  Proof. exact (Rle_0_sqr p). Qed.
  Lemma multiple' q {p} : is' zero' p -> is' zero' (q * p).
  Proof. simpl; intros ->; ring. Qed.
  Lemma absurd' (c : Z) {s p} :
    is' s p -> match s with positive' => Z.leb c 0 | _ => Z.ltb c 0 end = true -> p = IZR c -> False.
  Proof.
    destruct s; simpl; intros H B ->; [apply eq_IZR in H | apply le_IZR in H | apply lt_IZR in H];
      [apply Z.ltb_lt in B | apply Z.ltb_lt in B | apply Z.leb_le in B]; lia.
  Qed.
  Ltac add_up' c terms := apply (absurd' c terms eq_refl); ring.

  (* Polynomials with whole values. *)
  Definition whole' p := exists z, p = IZR z.
  Lemma whole_plus' p q : whole' p -> whole' q -> whole' (p + q).
  Proof. intros [a ->] [b ->]; eexists; symmetry; apply plus_IZR. Qed.
  Lemma whole_minus' p q : whole' p -> whole' q -> whole' (p - q).
  Proof. intros [a ->] [b ->]; eexists; symmetry; apply minus_IZR. Qed.
  Lemma whole_times' p q : whole' p -> whole' q -> whole' (p * q).
  Proof. intros [a ->] [b ->]; eexists; symmetry; apply mult_IZR. Qed.
  Ltac is_whole' :=
    lazymatch goal with
    | |- whole' (_ + _) => apply whole_plus'; is_whole'
    | |- whole' (_ - _) => apply whole_minus'; is_whole'
    | |- whole' (_ * _) => apply whole_times'; is_whole'
    | |- _ => eexists; reflexivity
    end.

  (* The splits. *)
  Lemma by_sign' p : is' nonnegative' p \/ is' positive' (- p).
  Proof. simpl; lra. Qed.
  Lemma by_trichotomy' p : is' positive' p \/ is' zero' p \/ is' positive' (- p).
  Proof. simpl; lra. Qed.
  Lemma by_whole' p : whole' p -> is' nonnegative' p \/ is' nonnegative' (- p - 1).
  Proof.
    intros [z ->]; simpl; assert (0 <= z \/ z <= -1)%Z as [H | H] by lia; apply IZR_le in H; lra.
  Qed.
  Fixpoint among' p (values : list Z) :=
    match values with nil => False | cons r rest => is' zero' (p - IZR r) \/ among' p rest end.
  Lemma by_remainder' p k values : whole' p -> values = List.map Z.of_nat (List.seq 0 (Pos.to_nat k)) ->
    exists q, among' (p - IZR (Zpos k) * IZR q) values.
  Proof.
    intros [z ->] E; exists (z / Zpos k)%Z.
    assert (I : List.In (z mod Zpos k)%Z values).
    { pose proof (Z.mod_pos_bound z (Zpos k) eq_refl); subst values; apply List.in_map_iff.
      exists (Z.to_nat (z mod Zpos k)); rewrite List.in_seq; lia. }
    clear E; induction values as [| r rest further]; [exact I | destruct I as [-> | I]; [left | right; auto]].
    simpl; rewrite Z.mod_eq, minus_IZR, mult_IZR by discriminate; ring.
  Qed.

  (* From a condition as it is written to the same about polynomials' signs. *)
  Lemma from' (A : Prop) {B : Prop} : A -> (A -> B) -> B.
  Proof. auto. Qed.
  Lemma given' {A B : Prop} : A -> (A -> B) -> B.
  Proof. auto. Qed.
  Lemma refuting' (A : Prop) : (~ A -> False) -> A.
  Proof. exact (NNPP A). Qed.
  Section Connectives.
    Variables A B C D : Prop.
    Lemma both' : (A -> C) -> (B -> D) -> A /\ B -> C /\ D. Proof. tauto. Qed.
    Lemma either' : (A -> C) -> (B -> D) -> A \/ B -> C \/ D. Proof. tauto. Qed.
    Lemma neither' : (~ A -> C) -> (~ B -> D) -> ~ (A \/ B) -> C /\ D. Proof. tauto. Qed.
    Lemma not_both' : (~ A -> C) -> (~ B -> D) -> ~ (A /\ B) -> C \/ D. Proof. destruct (classic A); tauto. Qed.
    Lemma not_not' : (A -> C) -> ~ ~ A -> C. Proof. destruct (classic A); tauto. Qed.
  End Connectives.
  Ltac restate' :=
    lazymatch goal with
    | |- _ /\ _ -> _ => apply both'; restate'
    | |- _ \/ _ -> _ => apply either'; restate'
    | |- ~ (_ \/ _) -> _ => apply neither'; restate'
    | |- ~ (_ /\ _) -> _ => apply not_both'; restate'
    | |- ~ ~ _ -> _ => apply not_not'; restate'
    | |- _ => clear; unfold is'; lra
    end.
End Replay.
Import Replay.
